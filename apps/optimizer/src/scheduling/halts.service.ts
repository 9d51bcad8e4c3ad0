import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { pollUntil } from '#common';
import { Refusal, type Caller } from '#control';
import { sumProgress, type MemberProgress } from '#records';
import { EnforcementService, viewOf } from '../access/index.js';
import type { HaltPoint } from '../planning/index.js';
import {
  advanceHorizon,
  findMember,
  findSubscriptionRow,
  groupOfMember,
  Metastore,
  PreparationService,
  ReportCache,
} from '../store/index.js';
import type { Preparation, Snapshot } from '../store/index.js';
import { FailureFinder } from './status/failures.js';

const WAIT_FOR_HALT = { everyMs: 20, timeoutMs: 15_000 };

function closedForGood(name: string): Refusal {
  return new Refusal(409, `"${name}" has ended for good, so nothing can go on with it. Remove it first.`);
}

/** Halts and pauses subscriptions. A halt lasts a moment and is only in memory, so it ends with this leader. */
@Injectable()
export class HaltsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly reports: ReportCache,
    private readonly enforcement: EnforcementService,
  ) {}

  /** Runs `work` under the lock once the subscription stands still. It then goes on, unless `work` has removed it. */
  async whileHalted(
    id: string,
    name: string,
    work: (snapshot: Snapshot, point: HaltPoint, preparation: Preparation) => Promise<void>,
  ): Promise<void> {
    const attempt = (token: string): Promise<boolean> =>
      this.preparations.exclusively(async (snapshot, preparation) => {
        const point = this.#haltPointOf(id, name, token, snapshot);
        if (point) await work(snapshot, point, preparation);
        return point !== undefined;
      });
    if (!(await this.#haltUntil([id], name, attempt)))
      throw new Refusal(503, `The query of "${name}" has not stopped in time, and goes on as it was. Try again.`);
  }

  /** Pauses or resumes a subscription with its deliveries. Resuming also has a failed subscription try again. */
  async setPaused(id: string, isPaused: boolean, caller: Caller): Promise<void> {
    const rowId = await this.metastore.exclusively(async (snapshot) => {
      const row = await findSubscriptionRow(id, viewOf(snapshot, caller), this.metastore.rows);
      if (row.isPaused !== isPaused) await this.metastore.updateMembers([row.id], { isPaused });
      return row.id;
    });
    await (isPaused ? this.enforcement.awaitPause(rowId) : this.#retry(rowId, id));
  }

  /** Has the failed members on a subscription's route try again, which they do after any halt. */
  async #retry(rowId: string, name: string): Promise<void> {
    const snapshot = await this.metastore.snapshot();
    const found = findMember(rowId, snapshot);
    const failures = found ? new FailureFinder(snapshot, this.reports).of(...found) : [];
    if (failures.length === 0) return;
    if (failures.some(({ isFinal }) => isFinal)) throw closedForGood(name);
    const areReady = (token: string): boolean =>
      failures.every(({ pipeline, member }) => {
        const progress = this.reports.progress(pipeline, member);
        return progress?.failure === undefined || progress.halt?.token === token;
      });
    const members = failures.map(({ member }) => member);
    if (!(await this.#haltUntil(members, name, areReady)))
      throw new Refusal(503, `The peer that runs "${name}" has not answered in time. Try again.`);
  }

  /** Keeps the members halted until `isDone` says so, given the halt's token. Returns false if that took too long. */
  async #haltUntil(
    members: readonly string[],
    name: string,
    isDone: (token: string) => boolean | Promise<boolean>,
  ): Promise<boolean> {
    const token = randomUUID();
    await this.metastore.exclusively(({ halts }) => {
      if (members.some((id) => halts.has(id)))
        throw new Refusal(409, `Another request is replacing or resuming "${name}". Try again shortly.`);
      // With a new horizon, no list of members from before the halt can set them going again.
      return this.metastore.change(advanceHorizon, {
        halts: new Map([...halts, ...members.map((id) => [id, token] as const)]),
      });
    });
    return pollUntil(() => isDone(token), WAIT_FOR_HALT).finally(() => this.#lift(token));
  }

  #haltPointOf(id: string, name: string, token: string, snapshot: Snapshot): HaltPoint | undefined {
    const group = groupOfMember(id, snapshot);
    if (!group || snapshot.halts.get(id) !== token)
      throw new Refusal(503, `"${name}" has changed while it was being replaced. Try again.`);
    const byPipeline = group.pipelines.map((pipeline) => this.reports.progress(pipeline.id, id));
    if (byPipeline.some((report) => report?.isEnded)) throw closedForGood(name);
    if (byPipeline.some((report) => report?.halt?.token !== token)) return undefined;
    const parts = byPipeline.slice(0, group.stream.settings.partitions) as Required<MemberProgress>[];
    const progress = sumProgress(parts);
    const merger = byPipeline.at(parts.length);
    if (merger && merger.emitted < progress.emitted) return undefined;
    const positions = parts[0].halt.positions.map((_, scan) => parts.map(({ halt }) => halt.positions[scan]));
    return { positions, progress };
  }

  #lift(token: string): Promise<void> {
    return this.metastore.exclusively(({ halts }) =>
      this.metastore.change(() => Promise.resolve(), { halts: new Map([...halts].filter(([, own]) => own !== token)) }),
    );
  }
}
