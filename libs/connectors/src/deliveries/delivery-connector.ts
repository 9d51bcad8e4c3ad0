import { once } from 'node:events';
import type { DeliveriesSpec, DeliveryReport, DeliveryReports, DeliverySpec } from '#control';
import { Checkpoint, type Connector, type ConnectorContext } from '#runtime';
import { DeliveryRunner } from './delivery-runner.js';
import { LIST_PART, migrateBareKeys, SharedClaim } from './shared-claim.js';

type ListVersion = Pick<DeliveriesSpec, 'generation' | 'revision'>;

/**
 * The connector that runs a list of deliveries, each at its own pace. They share one checkpoint and so move between
 * peers together, but each is started, changed and removed by itself. Only a failed commit stops them all.
 */
export class DeliveryConnector implements Connector<DeliveriesSpec> {
  readonly #claim: SharedClaim;
  readonly #runners = new Map<string, DeliveryRunner>();
  readonly #removals = new Set<Promise<void>>();
  readonly #reports = new Map<string, DeliveryReport>();
  readonly #unreported = new Set<string>();
  readonly #failure = new AbortController();
  /** The part of the checkpoint that holds the version of the last list which added a delivery. */
  readonly #list: Checkpoint;
  /** Set only while the connector runs. */
  #onWorking: (() => void) | undefined;

  constructor(
    private spec: DeliveriesSpec,
    private readonly context: ConnectorContext,
  ) {
    this.#claim = new SharedClaim(context.checkpoint, (error) => this.#failure.abort(error));
    this.#list = new Checkpoint(this.#claim.partOf(LIST_PART));
    const saved = this.#list.take<ListVersion>('last');
    // An older list would drop the positions of deliveries added since. The claim itself refuses older generations.
    if (saved?.generation === spec.generation && saved.revision > spec.revision)
      throw new Error('the list of deliveries is older than the checkpoint');
  }

  takeReport(): { deliveries: DeliveryReports } {
    const ids = [...this.#unreported];
    this.#unreported.clear();
    return { deliveries: Object.fromEntries(ids.map((id) => [id, this.#reports.get(id)])) };
  }

  follow(spec: DeliveriesSpec): void {
    this.spec = spec;
    if (!this.#onWorking) return;
    const ids = new Set(spec.deliveries.map(({ id }) => id));
    for (const id of this.#runners.keys()) if (!ids.has(id)) this.#remove(id);
    if (spec.deliveries.some(({ id }) => !this.#runners.has(id))) {
      this.#list.set('last', { generation: spec.generation, revision: spec.revision } satisfies ListVersion);
      this.#watch(this.#list.commit());
    }
    for (const delivery of spec.deliveries) {
      const running = this.#runners.get(delivery.id)?.spec;
      if (running?.version !== delivery.version || running.isPaused !== delivery.isPaused) this.#start(delivery);
    }
  }

  /** Runs until it is stopped, even with no deliveries left, since one may be added at any time. */
  async run(stop: AbortSignal, onWorking: () => void): Promise<void> {
    const migration = migrateBareKeys(this.context.checkpoint.saved, this.spec.id);
    if (migration.size > 0) await this.#claim.commit({ outputs: [], state: migration });
    const kept = new Set([LIST_PART, ...this.spec.deliveries.map(({ id }) => id)]);
    for (const name of this.#claim.names) if (!kept.has(name)) this.#watch(this.#claim.drop(name));
    this.#onWorking = onWorking;
    this.follow(this.spec);
    onWorking();
    const end = AbortSignal.any([stop, this.#failure.signal]);
    if (!end.aborted) await once(end, 'abort');
    this.#onWorking = undefined;
    const runners = [...this.#runners.values()];
    for (const runner of runners) runner.stop();
    await Promise.all([...runners.map(({ finished }) => finished), ...this.#removals]);
    await this.#claim.committed;
  }

  #start(spec: DeliverySpec): void {
    const { id } = spec;
    const former = this.#runners.get(id);
    former?.stop();
    const onReport = (report: DeliveryReport): void => {
      if (!this.#runners.has(id) || this.#failure.signal.aborted) return;
      this.#reports.set(id, { stats: this.#reports.get(id)?.stats, ...report });
      this.#unreported.add(id);
      this.#onWorking?.();
    };
    this.#runners.set(id, new DeliveryRunner(spec, this.#claim, this.context, onReport, former?.finished));
  }

  #remove(id: string): void {
    const runner = this.#runners.get(id) as DeliveryRunner;
    runner.stop();
    for (const known of [this.#runners, this.#reports, this.#unreported]) known.delete(id);
    const removal = runner.finished.then(() => {
      this.#watch(this.#claim.drop(id));
      this.#removals.delete(removal);
    });
    this.#removals.add(removal);
  }

  /** Fails the connector if a commit that nobody waits for fails. */
  #watch(commit: Promise<unknown>): void {
    commit.catch((error) => this.#failure.abort(error));
  }
}
