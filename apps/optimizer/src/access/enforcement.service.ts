import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { PAUSE_TOKEN } from '#control';
import { Metastore } from '../store/metastore.js';
import type { DeliveryRow, SourceRow } from '../store/entities.js';
import { publicIdOf } from '../store/groups.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import { ReportBoard } from '../network/report-board.js';
import { HaltsService } from '../subscriptions/halts.service.js';
import { mayFeed, maySubscribe } from './grants.js';
import { shutOutSegmentsOf } from './shut-out.js';

const STOP_MS_MAX = 5000;
const POLL_MS = 20;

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

async function waitFor(isDone: () => boolean): Promise<void> {
  const deadline = performance.now() + STOP_MS_MAX;
  while (!isDone() && performance.now() < deadline) await setTimeout(POLL_MS);
}

/** Holds back the answer to a change of access, so that what is published after it can't reach those who have lost theirs. */
@Injectable()
export class EnforcementService {
  constructor(
    private readonly metastore: Metastore,
    private readonly halts: HaltsService,
    private readonly board: ReportBoard,
  ) {}

  /** Makes a change while holding the catalogue. Then waits until all that it pauses stands still, but not for a peer that is away. */
  async change<Result>(work: (snapshot: Snapshot) => Promise<Result>): Promise<Result> {
    const { before, result, after } = await this.metastore.exclusively(async (snapshot) => ({
      before: snapshot,
      result: await work(snapshot),
      after: await this.metastore.current(),
    }));
    const subscriptions = [...after.shutOut.keys()].filter((id) => !before.shutOut.has(id));
    const deliveries = after.tokens === before.tokens ? [] : deliveriesPaused(before, after);
    await Promise.all([
      ...subscriptions.map((id) => this.halts.awaitPause(id)),
      ...(subscriptions.length > 0 ? [...after.groups.values()] : []).map((group) => this.#awaitFlows(group, after)),
      ...sourcesChanged(before, after).map(({ pipeline }) => this.#awaitRestart(pipeline, after)),
      waitFor(() => deliveries.every((row) => this.board.delivery(row)?.isPaused)),
    ]);
    return result;
  }

  #awaitFlows(group: Group, snapshot: Snapshot): Promise<void> {
    const segments = shutOutSegmentsOf(group, snapshot);
    const pipelines = group.pipelines.filter(({ partition }) => partition !== null);
    return waitFor(() =>
      pipelines
        .flatMap(({ id }) => segments.map((segment) => this.board.progress(id, segment)))
        .every((progress) => progress?.isEnded || progress?.halt?.token === PAUSE_TOKEN),
    );
  }

  /** Once a later generation runs, it has claimed the checkpoint, which fences the earlier one. */
  #awaitRestart(id: string, { connectors }: Snapshot): Promise<void> {
    const wanted = connectors.get(id)?.generation ?? 0;
    return waitFor(() => {
      const { generation = -1, state, trouble } = this.board.connector(id) ?? {};
      return generation >= wanted && (state !== 'opening' || trouble !== undefined);
    });
  }
}
