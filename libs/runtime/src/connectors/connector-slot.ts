import { Fenced } from '#common';
import type { Wanted } from '#formats';
import type { Commit, Log } from '#log';
import { RETRY, RetryPause } from '../retry-pause.js';
import type { ConnectorStatus, PipelineServices } from '../services.js';
import type { Connector, ConnectorOrder, OpenConnector } from './connector.js';

/** Longer pieces of work hold up the queries too much. */
const WORK_MS_MAX = 100;
/** A transactional connector goes on without waiting for a step while its waiting commits have less than this. */
const STAGED_BYTES_MAX = 8 * 2 ** 20;

/** A connector's commit, until the transaction that takes it is stored. */
export interface StagedCommit {
  readonly id: string;
  readonly commit: Commit;
  /** Call it with the transaction that has it. */
  readonly settle: (stored: Promise<void>) => void;
}

export interface SlotSurroundings<Spec> {
  readonly services: PipelineServices;
  readonly open: OpenConnector<Spec>;
  /** How a transactional connector reads results. */
  readonly readEarly: Log['read'];
  readonly wanted: () => Wanted | undefined;
  readonly wake: () => void;
}

/** Runs one generation of a connector in a pipeline, and opens it again from its checkpoint after any failure but being fenced. */
export class ConnectorSlot<Spec> {
  /** Resolves once it has stopped, and all its commits are stored. */
  readonly finished: Promise<void>;
  /** Set once its pipeline takes no more commits, to the failure that those get. */
  spent: Promise<never> | undefined;
  #order: ConnectorOrder<Spec>;
  #connector: Connector<Spec> | undefined;
  #standing: Pick<ConnectorStatus, 'state' | 'trouble'> = { state: 'opening' };
  #hasNews = false;
  /** By how many its pieces of work that took too long outnumber the later ones that did not. */
  #overruns = 0;
  readonly #staged: (StagedCommit & { readonly onTaken: () => void })[] = [];
  #stagedBytes = 0;
  /** Resolves when its latest commit is stored. */
  #stored: Promise<void> = Promise.resolve();
  readonly #pause = new RetryPause(RETRY.connector);
  readonly #stopping = new AbortController();

  /** It starts once `former`, the end of its former generation, has come. */
  constructor(
    order: ConnectorOrder<Spec>,
    former: Promise<void> | undefined,
    private readonly surroundings: SlotSurroundings<Spec>,
  ) {
    this.#order = order;
    this.finished = Promise.resolve(former).then(() => this.#run());
  }

  get generation(): number {
    return this.#order.generation;
  }

  get hasWork(): boolean {
    return this.#staged.length > 0 || this.#hasNews;
  }

  follow(order: ConnectorOrder<Spec>): void {
    if (order.spec !== this.#order.spec) this.#connector?.follow?.(order.spec);
    this.#order = order;
  }

  stop(): void {
    this.#stopping.abort();
  }

  /** Without `withItems`, it keeps a commit that appends items, and those after it, for the next step. */
  takeCommits(withItems: boolean): StagedCommit[] {
    const held = withItems ? -1 : this.#staged.findIndex(({ commit }) => commit.appends?.size);
    this.#stagedBytes = 0;
    const taken = this.#staged.splice(0, held < 0 ? Infinity : held);
    for (const { onTaken } of taken) onTaken();
    return taken;
  }

  takeStatus(): ConnectorStatus | undefined {
    const hasNews = this.#hasNews && !this.#stopping.signal.aborted;
    this.#hasNews = false;
    const { id, generation } = this.#order;
    if (!hasNews) return undefined;
    return { id, generation, ...this.#standing, isCostly: this.#overruns > 1, report: this.#connector?.takeReport() };
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    for (let isOver = false; !isOver && !signal.aborted;) {
      const error = await this.#attempt().catch((thrown: Error) => thrown);
      // If that fails, so does the pipeline.
      await this.#stored.catch(() => undefined);
      isOver = error === undefined || error instanceof Fenced;
      if (error && !signal.aborted) await this.#recover(error);
    }
  }

  async #attempt(): Promise<undefined> {
    const { services, open, readEarly, wanted } = this.surroundings;
    const { id, generation, isTransactional } = this.#order;
    const saved = await services.openConnector(id, generation);
    if (this.#stopping.signal.aborted) return;
    this.#connector = open(this.#order.spec, {
      checkpoint: { saved, commit: (commit) => this.#commit(commit) },
      log: {
        read: isTransactional ? readEarly : (...request) => services.read(...request),
        end: (topic) => this.#stored.then(() => services.endStream(topic)),
      },
      wanted,
      noteWork: (ms) => (this.#overruns = Math.max(0, this.#overruns + (ms > WORK_MS_MAX ? 1 : -1))),
    });
    await this.#connector.run(this.#stopping.signal, () => this.#noteHealth());
    this.#noteHealth();
  }

  /** Claiming again after being fenced would fence the rightful owner. */
  async #recover(error: Error): Promise<void> {
    if (error instanceof Fenced) return this.#note({ state: 'fenced' });
    this.#note({ state: 'opening', trouble: error.message });
    await this.#pause.wait(this.#stopping.signal);
  }

  #commit(commit: Commit): Promise<void> {
    const { id, isTransactional } = this.#order;
    if (this.spent) return this.spent;
    let settle!: StagedCommit['settle'];
    this.#stored = new Promise((resolve) => (settle = resolve));
    const taken = new Promise<void>((onTaken) => this.#staged.push({ id, commit, settle, onTaken }));
    this.#stored.catch(() => undefined);
    for (const { value } of commit.messages ?? []) this.#stagedBytes += value.length;
    this.surroundings.wake();
    if (!isTransactional) return this.#stored;
    return commit.appends?.size || this.#stagedBytes > STAGED_BYTES_MAX ? taken : Promise.resolve();
  }

  #noteHealth(): void {
    this.#pause.reset();
    this.#note({ state: 'running' });
  }

  #note(standing: Pick<ConnectorStatus, 'state' | 'trouble'>): void {
    this.#standing = standing;
    this.#hasNews = true;
    this.surroundings.wake();
  }
}
