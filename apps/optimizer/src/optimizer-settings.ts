import type { Logger } from 'pino';
import type { Retention } from '#common';
import type { MailSettings, Transport } from '#control';
import type { SandboxSettings } from '#sandbox';

/** A class, so that it can be injected by its type. */
export abstract class OptimizerSettings {
  abstract readonly logger: Logger;
  abstract readonly transport: Transport;
  /** For results, and for streams that state none. */
  abstract readonly retention: Retention;
  /** How long a silent peer keeps its pipelines. */
  abstract readonly peerTimeoutMs: number;
  /** How long a peer must be near full load before it is relieved. */
  abstract readonly overloadMs: number;
  /** The private ranges that webhooks and sources may connect to. */
  abstract readonly allowedTargets: readonly string[];
  abstract readonly mail?: MailSettings;
  /** For measuring plugins. */
  abstract readonly sandbox: SandboxSettings;
}
