import { setTimeout as pause } from 'node:timers/promises';
import type { Logger } from 'pino';

const CHECK_MS = 1000;
/** The limit is longer than it takes to join a consumer group with a broker's default settings. */
const SILENCE_MS_MAX = 10_000;
const SILENT = 'it fell silent';

/** How a session tells its supervisor whether it works. */
export interface SessionHealth {
  /** Reports that the session has just worked. */
  beat(): void;
  /** Reports a wait for a broker. The session has failed unless the returned function is called in time. */
  expectAnswer(): () => void;
  fail(reason: string): void;
}

/** `attempt` counts the sessions before this one. */
type CreateSession<Current> = (health: SessionHealth, attempt: number) => Current;

export interface TransportSession {
  start(): Promise<void>;
  close(): Promise<void>;
}

/** Replaces a session when it fails or falls silent, since kafkajs doesn't always recover from a broker's restart. */
export class SessionSupervisor<Current extends TransportSession> {
  /** The session that works, or undefined while there is none. */
  current: Current | undefined;
  /** Resolves when the first session works. */
  readonly ready: Promise<void>;
  #isClosed = false;

  constructor(logger: Logger, create: CreateSession<Current>) {
    this.ready = new Promise((resolve) => void this.#supervise(create, resolve, logger));
  }

  close(): void {
    this.#isClosed = true;
    this.current?.close().catch(() => undefined);
    this.current = undefined;
  }

  async #supervise(create: CreateSession<Current>, onReady: () => void, logger: Logger): Promise<void> {
    for (let wasUp = true, attempt = 0; !this.#isClosed; attempt++) {
      let beatMs = performance.now();
      let failure = '';
      const health: SessionHealth = {
        beat: () => {
          if (failure || this.#isClosed) return void session.close().catch(() => undefined);
          beatMs = performance.now();
          this.current = session;
          wasUp = true;
          onReady();
        },
        expectAnswer: () => {
          const timer = setTimeout(() => health.fail(SILENT), SILENCE_MS_MAX).unref();
          return () => clearTimeout(timer);
        },
        fail: (reason) => void (failure ||= reason),
      };
      const session = create(health, attempt);
      session.start().catch((error: Error) => (failure ||= error.message));
      do await pause(CHECK_MS);
      while (!this.#isClosed && !failure && performance.now() - beatMs < SILENCE_MS_MAX);
      failure ||= SILENT;
      this.current = undefined;
      session.close().catch(() => undefined);
      if (wasUp && !this.#isClosed)
        logger.warn({ reason: failure }, 'the control connection to Kafka failed, and is being replaced');
      wasUp = false;
    }
  }
}
