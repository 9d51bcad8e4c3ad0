import assert from 'node:assert';
import { setImmediate } from 'node:timers/promises';
import type { Assignment, Membership } from '../assignment.js';
import { CheckpointEntries } from '../checkpoint/entries.js';
import type { ConnectorAssignment, OpenConnector } from '../connectors/connector.js';
import { ConnectorSet } from '../connectors/connector-set.js';
import { ResultRelay } from '../connectors/result-relay.js';
import { Merger } from '../processors/merger.js';
import type { Processor, StepWrites } from '../processors/processor.js';
import { QueryProcessor, type QuerySettings } from '../queries/query-processor.js';
import type { PipelineServices } from '../services.js';
import { Wakeup } from './wakeup.js';

/** The pauses between attempts to start a pipeline that has failed. */
export const PIPELINE_BACK_OFF = { firstMs: 100, mostMs: 2000 };

const NO_WRITES: StepWrites = {
  outputs: [],
  state: new Map(),
  moves: [],
  closed: [],
  report: { progress: new Map(), flowReads: [], itemsRead: 0, busyMs: 0 },
};

interface PipelineSettings<Spec> extends QuerySettings {
  /** Absent for a pipeline that has connectors but no queries. */
  readonly assignment?: Assignment;
  readonly openConnector: OpenConnector<Spec>;
}

/** What a pipeline is to run now. */
export interface PipelineOrders<Spec> {
  readonly membership: Membership;
  readonly connectors: readonly ConnectorAssignment<Spec>[];
}

/**
 * A pipeline is the unit of commit: sources, the queries on one partition, and deliveries. A step takes what the
 * sources have brought, runs the queries on that and on the log, hands the results to the deliveries, and stores it all
 * in one transaction. After a failed step the pipeline must be reopened, since its memory may be ahead of its
 * checkpoint.
 */
export class Pipeline<Spec> {
  readonly #wakeup = new Wakeup();
  readonly #connectors: ConnectorSet<Spec>;
  readonly #relay: ResultRelay;
  #processor: Processor | undefined;
  #orders: PipelineOrders<Spec> | undefined;
  /** Resolves when the last step's commit is stored. */
  #stored: Promise<void> = Promise.resolve();
  #commitMs = 0;

  private constructor(
    private readonly services: PipelineServices,
    openConnector: OpenConnector<Spec>,
  ) {
    this.#relay = new ResultRelay(services, (topic) => this.#processor?.endOfResults?.(topic));
    this.#connectors = new ConnectorSet({
      services,
      open: openConnector,
      readEarly: this.#relay.read,
      wanted: () => this.#processor?.wanted,
      wake: this.#wakeup.notify,
    });
  }

  static async open<Spec>(services: PipelineServices, settings: PipelineSettings<Spec>): Promise<Pipeline<Spec>> {
    const pipeline = new Pipeline(services, settings.openConnector);
    const { assignment } = settings;
    if (assignment) pipeline.#processor = pipeline.#createProcessor(assignment, await services.loadCommon(), settings);
    return pipeline;
  }

  /**
   * Follows the orders, does the work that is due, and returns whether there was any. With `waitUntil`, the step first
   * waits for work or for that signal, and it returns before its commit is stored, so the next step computes meanwhile.
   */
  async step(orders: PipelineOrders<Spec>, waitUntil?: AbortSignal): Promise<boolean> {
    if (waitUntil && orders === this.#orders) await this.#awaitWork(waitUntil);
    const processor = this.#processor;
    await processor?.follow(orders.membership);
    const hasNewOrders = orders !== this.#orders;
    if (hasNewOrders) this.#connectors.follow(orders.connectors);
    this.#orders = orders;
    const expectedEnds = new Map<string, number>();
    for (const [topic, records] of this.#connectors.takeAppends()) {
      const end = await processor?.takeAppend?.(topic, records, this.#stored);
      if (end !== undefined) expectedEnds.set(topic, end);
    }
    await processor?.run(waitUntil !== undefined, this.#commitMs);
    await this.#stored;
    const writes = await processor?.takeWrites();
    await this.#relay.offer(writes?.outputs ?? []);
    if (hasNewOrders || writes?.moves.length || writes?.closed.length) this.#relay.releaseOthers();
    const hasWorked = this.#commit(writes, expectedEnds);
    await (waitUntil ? setImmediate() : this.#stored);
    return hasWorked;
  }

  /** Stops the connectors, and stores their last work. */
  async stop(): Promise<void> {
    this.#connectors.follow([]);
    const forever = new AbortController().signal;
    while (!this.#connectors.isEmpty) {
      if (!this.#connectors.hasWork) await this.#wakeup.wait(Infinity, forever);
      await this.#stored;
      this.#connectors.takeAppends();
      this.#commit(undefined, new Map());
    }
    await this.#stored;
  }

  /** Frees the pipeline's resources. Call it after a failure too. */
  close(): void {
    this.#connectors.abandon();
    this.#processor?.close();
  }

  #createProcessor(assignment: Assignment, common: Map<string, Buffer>, settings: PipelineSettings<Spec>): Processor {
    const { partition, partitions, exchange } = assignment;
    const { notify } = this.#wakeup;
    if (partition !== null)
      return new QueryProcessor(this.services, { ...assignment, partition }, common, settings, notify);
    assert(exchange !== null, 'a merger needs an exchange');
    return new Merger(this.services, exchange, partitions, new CheckpointEntries(common), notify);
  }

  async #awaitWork(waitUntil: AbortSignal): Promise<void> {
    const dueMs = (): number => (this.#connectors.hasWork ? 0 : (this.#processor?.dueMs ?? Infinity));
    if (dueMs() <= performance.now()) return;
    // A failed commit must not go unnoticed until the next item comes.
    await this.#stored;
    if (dueMs() > performance.now()) await this.#wakeup.wait(dueMs(), waitUntil);
  }

  /** Returns whether there was anything to commit. */
  #commit(writes: StepWrites | undefined, expectedEnds: Map<string, number>): boolean {
    const { report, ...own } = writes ?? NO_WRITES;
    const startMs = performance.now();
    const stored = this.#connectors.commit(writes !== undefined, ({ statuses, ...added }) =>
      this.services.commit({ ...own, ...added, expectedEnds, report: { ...report, connectors: statuses } }),
    );
    if (!stored) return false;
    this.#stored = stored.then(() => void (this.#commitMs = performance.now() - startMs));
    this.#stored.catch(() => undefined);
    return true;
  }
}
