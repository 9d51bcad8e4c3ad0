import { Injectable } from '@nestjs/common';
import { pollUntil } from '#common';
import { PAUSE_TOKEN } from '#control';
import type { MemberProgress } from '#records';
import { groupOfMember, Metastore, publicIdOf, ReportCache } from '../store/index.js';
import type { DeliveryRow, PipelineGroup, Snapshot, SourceRow } from '../store/index.js';
import { mayFeed, maySubscribe } from './rules/grants.js';
import { shutOutSegmentsOf } from './rules/shut-out.js';

const WAIT_FOR_STOP = { everyMs: 20, timeoutMs: 5000 };

/** The sources that a change of tokens pauses or resumes. */
export function sourcesChanged(before: Snapshot, after: Snapshot): SourceRow[] {
  return [...after.sources.values()].filter((source) => mayFeed(source, before) !== mayFeed(source, after));
}

/** The deliveries that a change of tokens pauses. */
function deliveriesPaused(before: Snapshot, after: Snapshot): DeliveryRow[] {
  return [...after.members.values()]
    .filter(({ owner }) => maySubscribe(owner, before) && !maySubscribe(owner, after))
    .flatMap(({ id }) => after.deliveries.of(publicIdOf(id, after)));
}

function isStopped(progress: MemberProgress | undefined): boolean {
  return progress?.isEnded || progress?.halt?.token === PAUSE_TOKEN;
}

/**
 * Delays the answer to a change of access until the peers have acted on it. So an item that is published after the
 * answer can't reach anyone who has lost their access.
 */
@Injectable()
export class EnforcementService {
  constructor(
    private readonly metastore: Metastore,
    private readonly reports: ReportCache,
  ) {}

  /** Runs `work` under the lock, and waits a few seconds at most until all that it has paused stands still. */
  async change<Result>(work: (snapshot: Snapshot) => Promise<Result>): Promise<Result> {
    const { before, result, after } = await this.metastore.exclusively(async (snapshot) => ({
      before: snapshot,
      result: await work(snapshot),
      after: await this.metastore.current(),
    }));
    const subscriptions = [...after.shutOut.keys()].filter((id) => !before.shutOut.has(id));
    const deliveries = after.tokens === before.tokens ? [] : deliveriesPaused(before, after);
    await Promise.all([
      ...subscriptions.map((id) => this.awaitPause(id)),
      ...(subscriptions.length > 0 ? [...after.groups.values()] : []).map((group) => this.#awaitFlows(group, after)),
      ...sourcesChanged(before, after).map(({ pipeline }) => this.#awaitRestart(pipeline, after)),
      pollUntil(() => deliveries.every((row) => this.reports.delivery(row)?.isPaused), WAIT_FOR_STOP),
    ]);
    return result;
  }

  /** Waits until a subscription that was paused stands still. It gives up on a peer that doesn't answer. */
  async awaitPause(id: string): Promise<void> {
    await pollUntil(async () => {
      const pipelines = groupOfMember(id, await this.metastore.snapshot())?.pipelines ?? [];
      return pipelines.every((pipeline) => isStopped(this.reports.progress(pipeline.id, id)));
    }, WAIT_FOR_STOP);
  }

  #awaitFlows(group: PipelineGroup, snapshot: Snapshot): Promise<boolean> {
    const segments = shutOutSegmentsOf(group, snapshot);
    const pipelines = group.pipelines.filter(({ partition }) => partition !== null);
    return pollUntil(
      () => pipelines.every(({ id }) => segments.every((segment) => isStopped(this.reports.progress(id, segment)))),
      WAIT_FOR_STOP,
    );
  }

  /** Once a later generation runs, it has claimed the checkpoint, which fences the earlier one. */
  #awaitRestart(id: string, { connectors }: Snapshot): Promise<boolean> {
    const wanted = connectors.get(id)?.generation ?? 0;
    return pollUntil(() => {
      const { generation = -1, state, trouble } = this.reports.connector(id) ?? {};
      return generation >= wanted && (state !== 'opening' || trouble !== undefined);
    }, WAIT_FOR_STOP);
  }
}
