import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { RunReport } from '#control';
import { Fenced } from '#log';

interface Kind {
  readonly noun: 'pipeline' | 'connector';
  readonly retryMs: { readonly first: number; readonly most: number };
}

/** Runs one generation of a pipeline or connector, and reopens it from its checkpoint after any failure but being fenced. */
export abstract class Runner {
  finished = Promise.resolve();
  protected standing: RunReport;
  readonly #stopping = new AbortController();
  #wake = new AbortController();
  #retryMs: number;

  constructor(
    private readonly kind: Kind,
    readonly id: string,
    readonly generation: number,
    protected readonly logger: Logger,
    protected readonly onNews: () => void,
  ) {
    this.standing = { id, generation, state: 'opening' };
    this.#retryMs = kind.retryMs.first;
  }

  start(): this {
    this.finished = this.#run();
    return this;
  }

  stop(): void {
    this.#stopping.abort();
    this.wake();
  }

  protected get stopped(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Ends the present wait. */
  protected wake(): void {
    this.#wake.abort();
  }

  protected nextWait(): AbortSignal {
    return (this.#wake = new AbortController()).signal;
  }

  protected noteSuccess(): void {
    const { id, generation } = this;
    [this.standing, this.#retryMs] = [{ id, generation, state: 'running' }, this.kind.retryMs.first];
  }

  /** Claims the checkpoint, and works until it is stopped or has nothing left to do. */
  protected abstract work(): Promise<void>;

  async #run(): Promise<void> {
    while (!this.stopped.aborted && this.standing.state !== 'fenced') {
      try {
        return await this.work();
      } catch (error) {
        if (!this.stopped.aborted) await this.#recover(error as Error);
      }
    }
  }

  async #recover(error: Error): Promise<void> {
    const [{ id, generation }, { noun, retryMs }] = [this, this.kind];
    // Claiming again after being fenced would fence the rightful owner.
    if (error instanceof Fenced) {
      this.standing = { id, generation, state: 'fenced' };
      this.logger.info({ [noun]: id, generation }, `the ${noun} was fenced`);
      return this.onNews();
    }
    const isNew = this.standing.trouble !== error.message;
    this.standing = { id, generation, state: 'opening', trouble: error.message };
    if (isNew) {
      const about = { [noun]: id, generation, reason: error.message, stack: error.stack };
      this.logger.warn(about, `the ${noun} failed, and reloads its checkpoint`);
      this.onNews();
    }
    await setTimeout(this.#retryMs, undefined, { signal: this.nextWait() }).catch(() => undefined);
    this.#retryMs = Math.min(2 * this.#retryMs, retryMs.most);
  }
}

/** The runners of one kind on a peer. */
export class Runners<Own extends Runner> {
  isClosed = false;
  readonly #byId = new Map<string, Own>();
  readonly #stopping = new Set<Promise<void>>();

  get all(): Own[] {
    return [...this.#byId.values()];
  }

  get(id: string): Own | undefined {
    return this.#byId.get(id);
  }

  start(runner: Own): void {
    if (!this.isClosed) this.#byId.set(runner.id, runner.start());
  }

  /** Stops all others. */
  keep(wanted: readonly Pick<Runner, 'id' | 'generation'>[]): void {
    const generations = new Map(wanted.map(({ id, generation }) => [id, generation]));
    for (const runner of this.all.filter(({ id, generation }) => generations.get(id) !== generation)) {
      runner.stop();
      this.#byId.delete(runner.id);
      this.#stopping.add(runner.finished);
      void runner.finished.then(() => this.#stopping.delete(runner.finished));
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.keep([]);
    await Promise.all(this.#stopping);
  }
}
