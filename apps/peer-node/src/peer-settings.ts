import type { Logger } from 'pino';
import type { Transport } from '#control';
import type { SandboxSettings } from '#sandbox';

/** A class, so that it can be injected by its type. */
export abstract class PeerSettings {
  abstract readonly id: string;
  abstract readonly labels: readonly string[];
  /** Its own brokers, if it has any. */
  abstract readonly site?: string;
  abstract readonly logger: Logger;
  abstract readonly transport: Transport;
  abstract readonly sandbox: SandboxSettings;
}
