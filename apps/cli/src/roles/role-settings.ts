import { promises as dns } from 'node:dns';
import { once } from 'node:events';
import { createServer } from 'node:net';
import type { Logger } from 'pino';
import { EVERYWHERE, isRange } from '#connectors';
import type { MailSettings } from '#control';
import { openSchemas, type SchemaSource } from '#formats';
import type { GatewaySettings } from '../../../gateway/src/index.js';
import type { OptimizerSettings } from '../../../optimizer/src/index.js';
import { CONNECTIONS_MAX, OPTIMIZER_DEFAULTS } from '../defaults.js';
import { CommandError, usageError } from '../exit.js';
import { asUsage } from '../files/input-files.js';
import { packageVersion } from '../package-files.js';
import { sandboxSettings, type SandboxOptions } from '../plugins/sandbox-settings.js';
import { memoryBytesOf, type MemoryOptions } from './memory.js';

export interface GatewayOptions extends SandboxOptions, MemoryOptions {
  readonly host: string;
  readonly port: number;
  readonly token?: string;
  readonly maxConnections?: number;
  readonly allowCodebase?: readonly string[];
  readonly schemas?: string;
}

export type OptimizerOptions = typeof OPTIMIZER_DEFAULTS &
  SandboxOptions & {
    readonly allowPrivateTargets?: boolean;
    readonly allowTarget?: readonly string[];
    readonly smtp?: string;
    readonly mailFrom?: string;
    readonly allowMail?: readonly string[];
  };

export interface PeerOptions extends SandboxOptions {
  readonly allowFolder?: readonly string[];
  readonly schemas?: string;
}

function schemasAt(location: string | undefined): SchemaSource | undefined {
  return location ? asUsage(() => openSchemas(location)) : undefined;
}

type LocalPeerSettings = Pick<GatewaySettings, 'schemas' | 'sandbox'> & { readonly folders: readonly string[] };

export function peerSettings(options: PeerOptions): LocalPeerSettings {
  return { folders: options.allowFolder ?? [], schemas: schemasAt(options.schemas), sandbox: sandboxSettings(options) };
}

function mailSettings(
  { smtp: url, mailFrom: from, allowMail: allowed = [] }: Partial<OptimizerOptions>,
  logger: Logger,
): MailSettings | undefined {
  if (!url && !from) return undefined;
  if (!url || !from) throw usageError('E-mail needs both --smtp and --mail-from.');
  // The address is not shown, since it may hold a password.
  if (!/^smtps?:$/.test(URL.parse(url)?.protocol ?? ''))
    throw usageError('Write --smtp as smtp://HOST:587 or smtps://USER:PASSWORD@HOST.');
  const wrong = allowed.find((entry) => !/^(?:[^@]+@)?[\w*-]+(?:\.[\w*-]+)*$/.test(entry));
  if (wrong !== undefined)
    throw usageError(`--allow-mail takes a domain such as example.org, or an address, not "${wrong}".`);
  if (allowed.length > 0) return { url, from, allowed };
  logger.warn('new e-mail deliveries are refused until --allow-mail names the domains that may get mail');
  return { url, from };
}

function targetsOf({ allowPrivateTargets, allowTarget = [] }: Partial<OptimizerOptions>): readonly string[] {
  const wrong = allowTarget.find((range) => !isRange(range));
  if (wrong !== undefined)
    throw usageError(`--allow-target takes an address or a range such as 10.1.0.0/16, not "${wrong}".`);
  return allowPrivateTargets ? EVERYWHERE : allowTarget;
}

export function explainListenFailure(error: NodeJS.ErrnoException & { address?: string; port?: number }): never {
  if (error.syscall !== 'listen') throw error;
  const place = `${error.address}:${error.port}`;
  throw new CommandError(
    error.code === 'EADDRINUSE'
      ? `The port ${place} is in use. Choose another with --port.`
      : `Can't listen on ${place} (${error.code}).`,
  );
}

/** Checks the gateway's options. It tries the port too, so that one in use is refused before the slow parts start. */
export async function gatewaySettings(
  { host, port, token, maxConnections = CONNECTIONS_MAX, allowCodebase = [], schemas, ...options }: GatewayOptions,
  logger: Logger,
): Promise<GatewaySettings> {
  const addresses = await dns.lookup(host, { all: true }).catch(() => []);
  if (addresses.length === 0) throw usageError(`The host "${host}" is unknown.`);
  if (!token && !addresses.every(({ address }) => address === '::1' || address.startsWith('127.'))) {
    throw usageError(`A hub on ${host} can be reached from other machines, so it needs a token. Set STARGLOBE_TOKEN.`);
  }
  const probe = createServer().listen(port, host);
  await once(probe, 'listening').catch(explainListenFailure);
  await once(probe.close(), 'close');
  return {
    host,
    port,
    token: token || undefined,
    maxConnections,
    memoryBytes: memoryBytesOf(options),
    processMemoryBytes: memoryBytesOf(options),
    logger,
    version: packageVersion(),
    codebases: allowCodebase,
    schemas: schemasAt(schemas),
    sandbox: sandboxSettings(options),
  };
}

export function optimizerSettings(
  options: Partial<OptimizerOptions>,
  logger: Logger,
): Omit<OptimizerSettings, 'transport'> {
  const { retentionSeconds, retentionBytes, peerTimeout, overloadSeconds } = { ...OPTIMIZER_DEFAULTS, ...options };
  return {
    logger,
    retention: { seconds: retentionSeconds, bytes: retentionBytes },
    peerTimeoutMs: peerTimeout * 1000,
    overloadMs: overloadSeconds * 1000,
    allowedTargets: targetsOf(options),
    mail: mailSettings(options, logger),
    sandbox: sandboxSettings(options),
  };
}
