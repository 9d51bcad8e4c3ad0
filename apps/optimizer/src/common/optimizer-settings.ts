import type { Logger } from 'pino';
import type { Retention } from '#common';
import type { MailSettings, Transport } from '#control';
import type { SandboxSettings } from '#sandbox';

/** The optimizer's settings. They are a class so that they can be injected by their type. */
export abstract class OptimizerSettings {
  abstract readonly logger: Logger;
  abstract readonly transport: Transport;
  /** The default retention of results and streams. */
  abstract readonly retention: Retention;
  /** How long a silent peer keeps its pipelines. */
  abstract readonly peerTimeoutMs: number;
  /** How long a peer must be near full load before it is relieved. */
  abstract readonly overloadMs: number;
  /** The private ranges that webhooks and sources may connect to. */
  abstract readonly allowedTargets: readonly string[];
  abstract readonly mail?: MailSettings;
  /** The sandbox in which new queries' plugins are tried out. */
  abstract readonly sandbox: SandboxSettings;
}
