export const DEFAULT_HOST = '127.0.0.1';
export const DEFAULT_PORT = 7700;

export const OPTIMIZER_DEFAULTS = {
  retentionSeconds: 7 * 24 * 3600,
  retentionBytes: 10_000_000_000,
  peerTimeout: 5,
  overloadSeconds: 30,
};
/** The most peers that one process runs. */
export const PEERS_MAX = 256;

export const ONCE_SECONDS = 7 * 86_400;
export const RATE_SECONDS = 3600;

export const CONNECTIONS_MAX = 10_000;
