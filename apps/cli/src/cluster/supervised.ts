import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';

const CHECK_MS = 1000;
/** Longer than joining a group takes with a broker's defaults. */
const SILENCE_MS_MAX = 10_000;

export interface Health {
  /** The session has just shown that it works. */
  beat(): void;
  fail(reason: string): void;
}

export interface Session {
  start(): Promise<void>;
  close(): Promise<void>;
}

/** Keeps one session working, by replacing it when it fails or falls silent. kafkajs doesn't always recover from a broker's restart. */
export class Supervised<Current extends Session> {
  /** Undefined while there is none that works. */
  current: Current | undefined;
  /** Resolves when the first session works. */
  readonly ready: Promise<void>;
  #isClosed = false;

  constructor(create: (health: Health) => Current, logger: Logger) {
    this.ready = new Promise((resolve) => void this.#supervise(create, resolve, logger));
  }

  close(): void {
    this.#isClosed = true;
    this.current?.close().catch(() => undefined);
    this.current = undefined;
  }

  async #supervise(create: (health: Health) => Current, onReady: () => void, logger: Logger): Promise<void> {
    for (let wasUp = true; !this.#isClosed;) {
      let [beatMs, failure] = [performance.now(), ''];
      const session: Current = create({
        beat: () => {
          if (failure || this.#isClosed) return void session.close().catch(() => undefined);
          [beatMs, this.current, wasUp] = [performance.now(), session, true];
          onReady();
        },
        fail: (reason) => void (failure ||= reason),
      });
      session.start().catch((error: Error) => (failure ||= error.message));
      do await setTimeout(CHECK_MS);
      while (!this.#isClosed && !failure && performance.now() - beatMs < SILENCE_MS_MAX);
      failure ||= 'it fell silent';
      this.current = undefined;
      session.close().catch(() => undefined);
      if (wasUp && !this.#isClosed)
        logger.warn({ reason: failure }, 'the control connection to Kafka failed, and is being replaced');
      wasUp = false;
    }
  }
}
