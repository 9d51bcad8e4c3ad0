import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { PAUSE_TOKEN, Refusal } from '#control';
import { sumProgress, type Progress } from '#records';
import { Metastore } from '../store/metastore.js';
import { groupOfMember } from '../store/groups.js';
import type { Preparation } from '../store/preparation.js';
import { PreparationService } from '../store/preparation.service.js';
import type { Snapshot } from '../store/snapshot.js';
import { ReportBoard } from '../network/report-board.js';
import type { Failure } from './failures.js';

const HALT_MS_MAX = 15_000;
const PAUSE_MS_MAX = 5000;
const POLL_MS = 20;

/** Where a halted subscription has committed. */
export interface Stop {
  /** For each of its scans, by partition. */
  readonly positions: readonly (readonly number[])[];
  readonly progress: Progress;
}

function closedForGood(name: string): Refusal {
  return new Refusal(409, `"${name}" has ended for good, so nothing can go on with it. Remove it first.`);
}

/** Stops subscriptions for a moment. A halt is kept in memory only, so it ends with this optimizer's lead. */
@Injectable()
export class HaltsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly board: ReportBoard,
  ) {}

  /** Runs `work`, holding the catalogue, once the subscription stands still. It goes on afterwards, unless `work` has removed it. */
  async whileHalted(
    id: string,
    name: string,
    work: (snapshot: Snapshot, stop: Stop, preparation: Preparation) => Promise<void>,
  ): Promise<void> {
    const token = await this.#order([id], name);
    try {
      for (const deadline = performance.now() + HALT_MS_MAX; performance.now() < deadline; await setTimeout(POLL_MS)) {
        const isDone = await this.preparations.exclusively(async (snapshot, preparation) => {
          const stop = this.#stopOf(id, name, token, snapshot);
          if (stop) await work(snapshot, stop, preparation);
          return stop !== undefined;
        });
        if (isDone) return;
      }
      throw new Refusal(503, `The query of "${name}" has not stopped in time, and goes on as it was. Try again.`);
    } finally {
      await this.#lift(token);
    }
  }

  /** Has the members that have failed try again, by halting them for a moment. */
  async retry(failures: readonly Failure[], name: string): Promise<void> {
    if (failures.some(({ isFinal }) => isFinal)) throw closedForGood(name);
    const token = await this.#order(
      failures.map(({ member }) => member),
      name,
    );
    const isReady = ({ pipeline, member }: Failure): boolean => {
      const progress = this.board.progress(pipeline, member);
      return progress?.failure === undefined || progress.halt?.token === token;
    };
    try {
      for (const deadline = performance.now() + HALT_MS_MAX; performance.now() < deadline; await setTimeout(POLL_MS))
        if (failures.every(isReady)) return;
      throw new Refusal(503, `The peer that runs "${name}" has not answered in time. Try again.`);
    } finally {
      await this.#lift(token);
    }
  }

  /** Waits until a subscription that was paused stands still, but not for a peer that is away. */
  async awaitPause(id: string): Promise<void> {
    for (const deadline = performance.now() + PAUSE_MS_MAX; performance.now() < deadline; await setTimeout(POLL_MS)) {
      const pipelines = groupOfMember(id, await this.metastore.snapshot())?.pipelines ?? [];
      const reports = pipelines.map((pipeline) => this.board.progress(pipeline.id, id));
      if (reports.every((report) => report?.isEnded || report?.halt?.token === PAUSE_TOKEN)) return;
    }
  }

  /** Returns the halt's token. */
  async #order(members: readonly string[], name: string): Promise<string> {
    const token = randomUUID();
    await this.metastore.exclusively(({ halts }) => {
      if (members.some((id) => halts.has(id)))
        throw new Refusal(409, `Another request is replacing or resuming "${name}". Try again shortly.`);
      // Moves the horizon, so that no list from before the halt can set the members going again.
      return this.metastore.change((manager) => manager.query("SELECT nextval('subscription_serial_seq')"), {
        halts: new Map([...halts, ...members.map((id) => [id, token] as const)]),
      });
    });
    return token;
  }

  #stopOf(id: string, name: string, token: string, snapshot: Snapshot): Stop | undefined {
    const group = groupOfMember(id, snapshot);
    if (!group || snapshot.halts.get(id) !== token)
      throw new Refusal(503, `"${name}" has changed while it was being replaced. Try again.`);
    const reports = group.pipelines.map((pipeline) => this.board.progress(pipeline.id, id));
    if (reports.some((report) => report?.isEnded)) throw closedForGood(name);
    if (reports.some((report) => report?.halt?.token !== token)) return undefined;
    const parts = reports.slice(0, group.stream.settings.partitions) as Required<Progress>[];
    const progress = sumProgress(parts);
    const merger = reports.at(parts.length);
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
