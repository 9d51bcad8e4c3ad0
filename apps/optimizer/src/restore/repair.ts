import { randomUUID } from 'node:crypto';
import type { EntityManager } from 'typeorm';
import type { Log } from '#log';
import { DATASET_NOUNS, scansOf, withFiniteInput } from '#plan';
import { dropUnread, inputOf, type Flow, type RouteEnd } from '#planner';
import { sumProgress } from '#records';
import { originAfter, successionOf } from '../planning/index.js';
import {
  DatasetRow,
  deleteConnectors,
  deleteDeliveries,
  extentsOf,
  FlowRow,
  groupOfMember,
  GroupRow,
  groupTopicsOf,
  PlanRow,
  publicIdOf,
  SourceRow,
  StreamRow,
  SubscriptionRow,
} from '../store/index.js';
import type { PipelineGroup, Snapshot } from '../store/index.js';
import type { CheckpointTrace, LogSurvey } from './log-survey.js';
import { LostObjects } from './lost-objects.js';

/** A route without links, which works since any peer can read any topic. `flow` runs its query, or is null. */
function readingDirectly(routeEnd: RouteEnd, flow: string | null): RouteEnd {
  const description = 'reads past the links, since the metastore was restored';
  const decision = { ...routeEnd.decision, description, isReusing: false, taken: {}, alternatives: [] };
  const direct = { ...routeEnd, legs: [{ flow }], within: undefined, decision };
  return flow === null ? { ...direct, reads: 'items', remainder: undefined } : direct;
}

/** Changes a restored metastore's rows so that each agrees with the log. It deletes no topic. */
export class MetastoreRepair {
  /** A sentence on each change, for the hub's operator. */
  readonly notes: string[] = [];
  readonly #losses: LostObjects;
  /** The flows of all streams, by id. */
  readonly #flows: Map<string, Flow>;

  constructor(
    private readonly manager: EntityManager,
    private readonly snapshot: Snapshot,
    private readonly subscriptions: readonly SubscriptionRow[],
    private readonly survey: LogSurvey,
    private readonly log: Log,
  ) {
    this.#losses = new LostObjects(snapshot, subscriptions, survey);
    this.#flows = new Map([...snapshot.routings.values()].flatMap(({ flows }) => [...flows]));
  }

  async run(): Promise<void> {
    await this.#removeLostReaders();
    const routeEnds = new Map<string, RouteEnd>();
    for (const row of this.subscriptions) {
      if (this.#losses.subscriptions.has(row)) continue;
      const { id, routeEnd } = await this.#mend(row);
      routeEnds.set(id, routeEnd);
    }
    await this.#bypassLostInputs();
    await this.#removeUnreadFlowsAndGroups(routeEnds);
    await this.#removeLostData();
  }

  async #removeLostReaders(): Promise<void> {
    const { manager, snapshot } = this;
    const { sources, deliveries, subscriptions } = this.#losses;
    for (const { name, pipeline } of sources) {
      await manager.delete(SourceRow, { name });
      await deleteConnectors(manager, [pipeline]);
      this.#noteRemoval(`the source "${name}"`);
    }
    await deleteDeliveries(manager, deliveries);
    for (const { number, subscription } of deliveries) this.#noteRemoval(`delivery ${number} of ${subscription}`);
    for (const { id } of subscriptions) {
      await manager.delete(SubscriptionRow, { id });
      this.#noteRemoval(`the subscription ${publicIdOf(id, snapshot)}`);
    }
    const lostIds = new Set([...subscriptions].map(({ id }) => id));
    for (const plan of await manager.find(PlanRow)) {
      const operators = plan.operators.filter(({ subscription }) => !lostIds.has(subscription));
      if (operators.length === plan.operators.length) continue;
      if (operators.length > 0) await manager.save(PlanRow, { ...plan, operators });
      else await manager.delete(PlanRow, { id: plan.id });
    }
  }

  async #removeLostData(): Promise<void> {
    for (const { name } of this.#losses.streams) {
      await this.manager.delete(StreamRow, { name });
      this.#noteRemoval(`the stream "${name}"`);
    }
    for (const { kind, name, version } of this.#losses.datasets) {
      await this.manager.delete(DatasetRow, { kind, name, version });
      this.#noteRemoval(`the ${DATASET_NOUNS[kind]} "${name}@${version}"`);
    }
  }

  /** Lets each flow that runs a query and has lost its input read the stream itself. */
  async #bypassLostInputs(): Promise<void> {
    for (const flow of this.#flows.values()) {
      if (!flow.head || !this.#losses.hasLostInput(flow)) continue;
      const definition = { ...flow, legs: [{ flow: null }], within: undefined };
      this.#flows.set(flow.id, definition);
      await this.manager.save(FlowRow, { id: flow.id, definition });
    }
  }

  async #removeUnreadFlowsAndGroups(routeEnds: ReadonlyMap<string, RouteEnd>): Promise<void> {
    const read = new Map(this.#flows);
    dropUnread(read, routeEnds);
    for (const id of this.#flows.keys()) if (!read.has(id)) await this.manager.delete(FlowRow, { id });
    for (const group of this.snapshot.groups.values()) {
      const isUsed =
        group.flows.some(({ id }) => read.has(id)) ||
        (await this.manager.existsBy(SubscriptionRow, { groupId: group.id }));
      if (isUsed) await this.#ensureTopics(group);
      else await this.manager.delete(GroupRow, { id: group.id });
    }
  }

  /** Creates a group's missing topics. They are gone if an edit after the dump moved its last subscription away. */
  async #ensureTopics(group: PipelineGroup): Promise<void> {
    for (const [topic, spec] of groupTopicsOf(group, group.stream.settings.retention))
      if (!this.survey.topics.has(topic)) await this.log.ensureTopic(topic, spec);
  }

  /** Makes a subscription agree with the checkpoints, and returns its row as it is afterwards. */
  async #mend(row: SubscriptionRow): Promise<SubscriptionRow> {
    const { survey } = this;
    const { pipelines, stream } = groupOfMember(row.id, this.snapshot) as PipelineGroup;
    const { partitions } = stream.settings;
    const successor = survey.successorOf(row);
    const isKnown = pipelines.every(({ id, partition }) => partition === null || survey.awaitsOrRuns(id, row));
    if (successor !== undefined || !isKnown) {
      const trace = survey.traceOf(successor ?? '', partitions);
      const place = trace ? 'where the later query stopped' : 'at the end of its stream';
      this.#note(row, `was changed after the dump. It has the dump's query, and is paused ${place}.`);
      return this.#restartQuery({ ...row, isPaused: true }, stream, trace);
    }
    const mended = await this.#pauseIfStarved(row);
    if (!this.#losses.hasLostInput(row.routeEnd)) return mended;
    this.#note(row, 'had another route after the dump. It goes on past the links until it is edited.');
    const root = this.#flows.get(inputOf(row.routeEnd) ?? '')?.root ?? null;
    if (!this.#losses.flows.has(root ?? ''))
      return this.manager.save(SubscriptionRow, { ...mended, routeEnd: readingDirectly(row.routeEnd, root) });
    const unstarted = { tasks: row.starts.map((position) => ({ position, emitted: 0, expired: 0 })), merged: 0 };
    return this.#restartQuery(mended, stream, survey.traceOf(row.id, partitions) ?? unstarted);
  }

  async #pauseIfStarved(row: SubscriptionRow): Promise<SubscriptionRow> {
    const missing = this.#losses.missingAmong(row.datasets);
    if (!missing) return row;
    this.#note(row, `is paused. Upload the ${DATASET_NOUNS[missing.kind]} "${missing.label}" again, and resume it.`);
    await this.manager.update(SubscriptionRow, { id: row.id }, { isPaused: true });
    return { ...row, isPaused: true };
  }

  /** Replaces a row as an edit would. It keeps its public id and results, and its query starts afresh at the trace. */
  async #restartQuery(
    row: SubscriptionRow,
    stream: StreamRow,
    trace: CheckpointTrace | undefined,
  ): Promise<SubscriptionRow> {
    const { manager, log } = this;
    const starts = trace?.tasks.map(({ position }) => position) ?? (await extentsOf(log, stream)).map(({ end }) => end);
    const stored = await log.extent({ topic: row.results, partition: 0 });
    const progress = {
      ...sumProgress([]),
      seen: starts.reduce((sum, start, partition) => sum + start - row.starts[partition], 0),
      emitted: Math.max(0, stored.end - (row.succession?.firstResult ?? 0)),
    };
    const unmerged =
      trace && starts.length > 1 ? trace.tasks.reduce((sum, { emitted }) => sum + emitted, -trace.merged) : 0;
    if (unmerged > 0) this.#note(row, `lacks ${unmerged} results, which its partitions had not yet merged.`);

    const [{ serial }] = await manager.query<{ serial: number }[]>(
      "SELECT nextval('subscription_serial_seq')::integer AS serial",
    );
    const predecessor = { row, progress, positions: [starts] };
    // It takes a new serial, since readers stop at results that a replacement has signed with a higher one.
    const origin = { ...originAfter(predecessor), serial };
    const id = randomUUID();
    const next = {
      ...row,
      id,
      starts,
      // The restored streams may end before the stored items that a replay would wait for.
      queries: row.queries.map((query) => withFiniteInput(query, [])),
      sides: await this.#sidesFromNow(row),
      origin,
      succession: successionOf(predecessor, origin),
      routeEnd: { ...readingDirectly(row.routeEnd, null), id },
    };
    await manager.delete(SubscriptionRow, { id: row.id });
    await manager.insert<object>(SubscriptionRow, { ...next, serial: undefined });
    await manager.update(StreamRow, { producer: row.id }, { producer: id });
    return next;
  }

  /** Starts the further streams at their ends, but a stream of interval events at its start, as for any new query. */
  #sidesFromNow({ sides, queries }: SubscriptionRow): Promise<SubscriptionRow['sides']> {
    const [, ...scans] = scansOf(queries[0].plan);
    return Promise.all(
      sides.map(async (side, index) => {
        const { start, end } = await this.log.extent({ topic: side.source, partition: 0 });
        return { ...side, start: scans[index].steers ? start : end };
      }),
    );
  }

  #note({ id }: SubscriptionRow, text: string): void {
    this.notes.push(`The subscription ${publicIdOf(id, this.snapshot)} ${text}`);
  }

  #noteRemoval(what: string): void {
    this.notes.push(`Removed ${what}, which is gone from Kafka.`);
  }
}
