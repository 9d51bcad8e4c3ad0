import { BackOff, Fenced } from '#common';
import type { Wanted } from '#formats';
import type { Commit, Log } from '#log';
import type { ConnectorStatus, PipelineServices } from '../services.js';
import { CONNECTOR_BACK_OFF, type Connector, type ConnectorAssignment, type OpenConnector } from './connector.js';

/** A connector that computes for longer than this at a stretch holds up the queries too much. */
const WORK_MS_MAX = 100;
/** A transactional connector need not wait for a step while its staged messages are smaller than this. */
const STAGED_BYTES_MAX = 8 * 2 ** 20;

/** A connector's commit that waits to be stored by one of the pipeline's transactions. */
export interface StagedCommit {
  readonly id: string;
  readonly commit: Commit;
  /** Tells the connector of the transaction that stores its commit. */
  readonly settle: (stored: Promise<void>) => void;
}

export interface SlotContext<Spec> {
  readonly services: PipelineServices;
  readonly open: OpenConnector<Spec>;
  /** Reads results for a transactional connector, which may get them before they are stored. */
  readonly readEarly: Log['read'];
  readonly wanted: () => Wanted | undefined;
  readonly wake: () => void;
}

/** Runs one generation of a connector, and reopens it from its checkpoint after any failure except being fenced. */
export class ConnectorSlot<Spec> {
  /** Resolves once the connector has stopped and all its commits are stored. */
  readonly finished: Promise<void>;
  /** Set once the pipeline takes no more commits. Later commits get this rejected promise. */
  spent: Promise<never> | undefined;
  #order: ConnectorAssignment<Spec>;
  #connector: Connector<Spec> | undefined;
  #status: Pick<ConnectorStatus, 'state' | 'trouble'> = { state: 'opening' };
  #hasNews = false;
  /** Rises with each piece of work that took too long, and falls with each that did not. */
  #overruns = 0;
  readonly #staged: (StagedCommit & { readonly onTaken: () => void })[] = [];
  #stagedBytes = 0;
  /** Resolves when the connector's latest commit is stored. */
  #stored: Promise<void> = Promise.resolve();
  readonly #backOff = new BackOff(CONNECTOR_BACK_OFF);
  readonly #stopping = new AbortController();

  /** The connector starts once `former` resolves, which is when its previous generation has finished. */
  constructor(
    order: ConnectorAssignment<Spec>,
    former: Promise<void> | undefined,
    private readonly context: SlotContext<Spec>,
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

  follow(order: ConnectorAssignment<Spec>): void {
    if (order.spec !== this.#order.spec) this.#connector?.follow?.(order.spec);
    this.#order = order;
  }

  stop(): void {
    this.#stopping.abort();
  }

  /** Takes the staged commits. Without `withItems`, it stops before the first commit that appends items. */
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
    return { id, generation, ...this.#status, isCostly: this.#overruns > 1, report: this.#connector?.takeReport() };
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    for (let isOver = false; !isOver && !signal.aborted;) {
      const error = await this.#attempt().catch((thrown: Error) => thrown);
      // A failed commit fails the whole pipeline, so it needs no handling here.
      await this.#stored.catch(() => undefined);
      isOver = error === undefined || error instanceof Fenced;
      if (error && !signal.aborted) await this.#recover(error);
    }
  }

  async #attempt(): Promise<undefined> {
    const { services, open, readEarly, wanted } = this.context;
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

  /** A fenced connector is not reopened, since claiming again would fence the rightful owner. */
  async #recover(error: Error): Promise<void> {
    if (error instanceof Fenced) return this.#note({ state: 'fenced' });
    this.#note({ state: 'opening', trouble: error.message });
    await this.#backOff.wait(this.#stopping.signal);
  }

  #commit(commit: Commit): Promise<void> {
    const { id, isTransactional } = this.#order;
    if (this.spent) return this.spent;
    let settle!: StagedCommit['settle'];
    this.#stored = new Promise((resolve) => (settle = resolve));
    const taken = new Promise<void>((onTaken) => this.#staged.push({ id, commit, settle, onTaken }));
    this.#stored.catch(() => undefined);
    for (const { value } of commit.messages ?? []) this.#stagedBytes += value.length;
    this.context.wake();
    if (!isTransactional) return this.#stored;
    return commit.appends?.size || this.#stagedBytes > STAGED_BYTES_MAX ? taken : Promise.resolve();
  }

  #noteHealth(): void {
    this.#backOff.reset();
    this.#note({ state: 'running' });
  }

  #note(status: Pick<ConnectorStatus, 'state' | 'trouble'>): void {
    this.#status = status;
    this.#hasNews = true;
    this.context.wake();
  }
}
