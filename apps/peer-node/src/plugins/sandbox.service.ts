import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { OptimizerClient, type PluginLogLine } from '#control';
import { Sandbox } from '#sandbox';
import { PeerSettings } from '../peer-settings.js';

/** The most lines of one plugin's log that a heartbeat carries. */
const LOG_LINES_MAX = 200;
/** An unused plugin stays loaded for this long, which lets a pipeline that has moved away finish its step. */
const UNLOAD_MS = 3600_000;

/** The peer's sandbox, which gets plugins from the optimizer when they are first needed. */
@Injectable()
export class SandboxService implements OnApplicationShutdown {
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

  /** Loads the plugins that the sandbox lacks. A deleted one is skipped, since its subscriptions are gone too. */
  async fetch(hashes: readonly string[]): Promise<void> {
    const fetchOne = async (hash: string): Promise<void> => {
      const packed = await this.optimizer.ask('pluginPackage', { hash });
      if (packed !== null) await this.sandbox.loadStored(packed);
    };
    await Promise.all(hashes.filter((hash) => !this.sandbox.has(hash)).map(fetchOne));
  }

  /** Names the plugins that the peer's pipelines use. All others are unloaded after a while. */
  keep(hashes: readonly string[]): void {
    this.sandbox.unload([...this.#followed, ...hashes], UNLOAD_MS);
    this.#followed = hashes;
  }

  takeLogs(): Record<string, PluginLogLine[]> {
    const logs = Object.fromEntries(this.#logs);
    this.#logs = new Map();
    return logs;
  }

  /** Nest calls this after `onModuleDestroy`, so the pipelines have stopped by now. */
  onApplicationShutdown(): Promise<void> {
    return this.sandbox.close();
  }
}
