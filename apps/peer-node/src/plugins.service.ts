import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { OptimizerClient, type PluginLogLine } from '#control';
import { Sandbox } from '#sandbox';
import { PeerSettings } from './peer-settings.js';

/** Of one plugin, in one heartbeat. */
const LOG_LINES_MAX = 200;
/** Long enough for a pipeline that has moved away to finish its step. */
const UNLOAD_MS = 3600_000;

/** The peer's sandbox, which gets plugins from the optimizer when they are first needed. */
@Injectable()
export class PluginsService implements OnApplicationShutdown {
  readonly sandbox: Sandbox;
  #followed: readonly string[] = [];
  #logs = new Map<string, PluginLogLine[]>();

  constructor(
    private readonly optimizer: OptimizerClient,
    { id: peer, sandbox }: PeerSettings,
  ) {
    this.sandbox = new Sandbox(sandbox, (hash, kind, text, owner) => {
      const lines = this.#logs.get(hash) ?? [];
      if (lines.push({ time: new Date().toISOString(), peer, owner, kind, text }) > LOG_LINES_MAX) lines.shift();
      this.#logs.set(hash, lines);
    });
  }

  /** One that has been deleted meanwhile is left out, as are the subscriptions that used it. */
  async fetch(hashes: readonly string[]): Promise<void> {
    const fetchOne = async (hash: string): Promise<void> => {
      const packed = await this.optimizer.ask('pluginPackage', { hash });
      if (packed !== null) await this.sandbox.loadStored(packed);
    };
    await Promise.all(hashes.filter((hash) => !this.sandbox.has(hash)).map(fetchOne));
  }

  /** Takes the plugins of all the peer's pipelines. Others are unloaded in time. */
  keep(hashes: readonly string[]): void {
    this.sandbox.unload([...this.#followed, ...hashes], UNLOAD_MS);
    this.#followed = hashes;
  }

  takeLogs(): Record<string, PluginLogLine[]> {
    const logs = Object.fromEntries(this.#logs);
    this.#logs = new Map();
    return logs;
  }

  /** The pipelines have stopped by now. */
  onApplicationShutdown(): Promise<void> {
    return this.sandbox.close();
  }
}
