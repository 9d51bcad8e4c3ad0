import type { Batch } from '#batch';
import {
  NewerFormat,
  allStagesOf,
  conjunctsOf,
  expressionsOf,
  inputsOf,
  PLAN_VERSION,
  usesIn,
  type LogicalPlan,
  type PluginHost,
  type Query,
  type Window,
} from '#plan';
import { createConstruct } from './construct.js';
import { hasState, passingCorrections, REFUSE_CORRECTIONS } from './corrections.js';
import type { Datasets } from './datasets/datasets.js';
import { createIndexer } from './datasets/indexer.js';
import { filterInTurns, readsCatalog } from './datasets/turns.js';
import { createDescend } from './descend.js';
import { Scope } from './expressions/scope.js';
import type { Watch } from './expressions/work.js';
import { createAdaptiveFilter, createFilter } from './filter.js';
import { createHop } from './hop.js';
import { JoinOperator } from './join/join-operator.js';
import { LeadingSteps, type LeadingRole } from './leading-steps.js';
import { selectAll, type Awaitable, type Operator } from './operator.js';
import { JoinPacing } from './pacing.js';
import { ApplyOperator } from './plugins/apply.js';
import { createGatherer } from './plugins/gather.js';
import { Problems, type Problem } from './problems.js';
import {
  drive,
  finish,
  follow,
  leaveFinite,
  Results,
  type IsFinite,
  type ResultSink,
  type Route,
  type Steps,
} from './route.js';
import { shareFilter } from './sharing.js';
import type { StateEntries } from './state.js';
import { WindowTypes } from './types/window-types.js';
import { CountWindow } from './window/count-window.js';
import { MemorySpillStore, type SpillStore } from './window/spill.js';
import { StreamWindow } from './window/stream-window.js';
import { TimeWindow } from './window/time-window.js';
import { afterWindowConditions } from './window/window-conditions.js';

/**
 * The scans that start with finite input: a file, or the items that a stream had stored at some moment. Time windows
 * and joins are exact over it in any order of its items, so they hold results back until `goLive` or `end` says that
 * it is over.
 */
export interface FiniteInput {
  readonly scans: readonly number[];
  /** Where windows wait meanwhile. By default that is in memory, up to a limit. */
  readonly store?: SpillStore;
  /** It may be a feed whose end is far off, so a join whose streams all declare a lateness doesn't wait to sort it. */
  readonly isPiped?: boolean;
}

/** The checkpoint's entry for the scans whose finite input is not over. */
const FINITE_SCANS = 'finite';

function createWindow(plan: Window, scope: Scope, saved?: StateEntries, finiteStore?: SpillStore): Operator {
  const { window } = plan;
  if (window.over === 'stream') return new StreamWindow(plan, scope, saved);
  return window.over === 'count'
    ? new CountWindow(plan, window, scope, saved)
    : new TimeWindow(plan, window, scope, saved, finiteStore);
}

/**
 * Runs one query. Runners that are given the same batch share its parse, its columns and their numeric views.
 * How the stream is cut into batches never changes the results.
 */
export class QueryRunner {
  readonly problems: Problems;
  readonly #leading: LeadingSteps;
  readonly #scope: Scope;
  readonly #routes: readonly Route[];
  readonly #pacing: JoinPacing;
  readonly #hasOneFilter: boolean;
  /** By the start of their keys in a checkpoint. */
  readonly #stateful = new Map<string, Operator>();
  readonly #windowTypes: WindowTypes[] = [];
  readonly #finiteScans: Set<number>;
  readonly #spillStore: SpillStore;
  readonly #isPiped: boolean;
  #savedFiniteScans: number;
  readonly #savedRevisions = { problems: 0, leading: 0 };

  /** With `saved`, which may be empty, the runner resumes from a checkpoint and tracks changes for the next. */
  constructor(
    query: Query,
    private saved?: StateEntries,
    host?: PluginHost,
    datasets?: () => Datasets,
    finite: FiniteInput = { scans: [] },
  ) {
    if (query.version > PLAN_VERSION)
      throw new NewerFormat(`the plan has version ${query.version}, which needs a newer StarGlobe`);
    this.problems = new Problems(saved?.get('problems') as Problem[] | undefined);
    this.#leading = new LeadingSteps(saved?.get('leading') as [string, LeadingRole][] | undefined);
    this.#scope = new Scope(this.problems, this.#leading, host, datasets);
    this.#hasOneFilter = allStagesOf(query.plan).filter(({ kind }) => kind === 'filter').length === 1;
    this.#finiteScans = new Set((saved?.get(FINITE_SCANS) as number[] | undefined) ?? finite.scans);
    this.#savedFiniteScans = this.#finiteScans.size;
    this.#spillStore = finite.store ?? new MemorySpillStore();
    this.#isPiped = finite.isPiped ?? false;
    this.#routes = this.#routesTo(query.plan, 0);
    this.#pacing = new JoinPacing(this.#routes);
    this.saved = undefined;
  }

  /**
   * Throws if the query passes one of its limits; so does `end`. The runner can't be used after that. Both give a promise
   * only if the query calls a plugin, reads a catalogue, joins streams or has finite input. `rows` may leave out rows
   * that the query's filters would drop. `stream` counts the plan's scans.
   */
  push(batch: Batch, rows = selectAll(batch).rows, stream = 0): Awaitable<Batch> {
    return this.#run((results) => follow(this.#routes[stream], 0, { batch, rows }, results));
  }

  /** `watch` is called every so often while the query computes. If it throws, so does the query. */
  watchWork(watch: Watch): void {
    this.#scope.work.watch = watch;
  }

  /** Whether the stream's finite input is still being read. */
  isFinite(stream: number): boolean {
    return this.#finiteScans.has(stream);
  }

  /** The results that waited for the end of the stream's finite input. Its further items are live. */
  goLive(stream = 0, sink?: ResultSink): Awaitable<Batch> {
    this.#finiteScans.delete(stream);
    return this.#run((results) => leaveFinite(this.#routes[stream], 0, this.#hasFiniteInput, results), sink);
  }

  /**
   * The results of the windows and operators that were still open. With a sink they go there instead, in pieces, and
   * the limits on a batch hold for each piece.
   */
  end(stream = 0, sink?: ResultSink): Awaitable<Batch> {
    const isFinite = this.#finiteScans.delete(stream) ? this.#hasFiniteInput : undefined;
    return this.#run((results) => finish(this.#routes[stream], results, isFinite), sink);
  }

  /** The streams that a join has read less far than this one. */
  behind(stream: number): number[] {
    return this.#pacing.behind(stream, false);
  }

  /** The streams that this one is so far ahead of that they should be read first, if they have items. */
  awaited(stream: number): number[] {
    return this.#pacing.behind(stream, true);
  }

  /** The streams whose clocks hold results back, and how long each may be silent before it counts as idle. */
  stalledOn(): { stream: number; idleSeconds: number }[] {
    return this.#pacing.stalledOn();
  }

  /** The results that only these streams hold back. */
  idle(streams: readonly number[]): Awaitable<Batch> {
    return this.#run((results) => this.#pacing.idle(streams, results));
  }

  /** The entries that changed since the last call. They are live objects: serialize them before the next `push`. */
  takeChanges(): StateEntries {
    const changes: StateEntries = new Map();
    for (const [prefix, operator] of this.#stateful) {
      const own: StateEntries = prefix === '' ? changes : new Map<string, unknown>();
      operator.drainInto?.(own);
      if (own !== changes) for (const [key, value] of own) changes.set(prefix + key, value);
    }
    for (const types of this.#windowTypes) types.drainInto(changes);
    for (const [key, part] of [
      ['problems', this.problems],
      ['leading', this.#leading],
    ] as const) {
      if (part.revision !== this.#savedRevisions[key]) changes.set(key, part.list());
      this.#savedRevisions[key] = part.revision;
    }
    if (this.#finiteScans.size !== this.#savedFiniteScans) changes.set(FINITE_SCANS, [...this.#finiteScans]);
    this.#savedFiniteScans = this.#finiteScans.size;
    return changes;
  }

  readonly #hasFiniteInput: IsFinite = (operator, stream) =>
    [...this.#finiteScans].some((scan) =>
      this.#routes[scan].some(([own, port]) => own === operator && port === stream),
    );

  /** A route for each scan below the stage, the first of which is the plan's `firstScan`. */
  #routesTo(stage: LogicalPlan, firstScan: number): Route[] {
    if (stage.kind === 'scan') return [[]];
    const inputs: Route[][] = [];
    const finiteInputs: boolean[] = [];
    for (const input of inputsOf(stage)) {
      const first = firstScan + inputs.flat().length;
      const routes = this.#routesTo(input, first);
      inputs.push(stage.kind === 'filter' ? routes : afterWindowConditions(input, routes));
      finiteInputs.push(routes.some((_, scan) => this.#finiteScans.has(first + scan)));
    }
    const operator = this.#create(stage, finiteInputs);
    const types = stage.kind === 'window' ? this.#typesOf(stage) : undefined;
    return inputs.flatMap((routes, stream) => {
      const expressions = stage.kind === 'apply' ? stage.operands[stream] : expressionsOf(stage);
      const before = [
        hasState(stage) ? REFUSE_CORRECTIONS : undefined,
        createIndexer(expressions, this.#scope, this.problems),
        createGatherer(expressions, this.#scope),
        types?.before,
      ];
      const own: Route = [...before.flatMap((helper) => (helper ? [[helper, 0] as const] : [])), [operator, stream]];
      const after: Route = types ? [[types.after, 0]] : [];
      return routes.map((route) => [...route, ...own, ...after]);
    });
  }

  #typesOf(window: Window): WindowTypes {
    const types = new WindowTypes(window, this.#scope, `types ${this.#windowTypes.length}`, this.saved);
    this.#windowTypes.push(types);
    return types;
  }

  /** `finiteInputs` says for each of the stage's inputs whether it starts as finite. */
  #create(stage: Exclude<LogicalPlan, { kind: 'scan' }>, finiteInputs: readonly boolean[]): Operator {
    const scope = this.#scope;
    switch (stage.kind) {
      case 'descend':
        return createDescend(stage, scope);
      case 'filter': {
        const { predicate } = stage;
        if (readsCatalog(predicate)) return filterInTurns(createFilter(predicate, scope), scope);
        const canReorder = conjunctsOf(predicate).length > 1 && usesIn(predicate).length === 0;
        const filter = (canReorder ? createAdaptiveFilter : createFilter)(predicate, scope);
        return this.#hasOneFilter ? shareFilter(filter, stage, this.problems) : filter;
      }
      case 'construct':
        return passingCorrections(createConstruct(stage.result, scope));
      case 'window':
        return this.#withState(stage, (saved) =>
          createWindow(stage, scope, saved, finiteInputs[0] ? this.#spillStore : undefined),
        );
      case 'apply': {
        const operator = this.#withState(stage, (saved) => new ApplyOperator(stage, scope, saved));
        return hasState(stage) || stage.sides.length > 0 ? operator : passingCorrections(operator);
      }
      case 'join':
        return this.#withState(stage, (saved) => new JoinOperator(stage, scope, saved, finiteInputs, this.#isPiped));
      case 'hop':
        return this.#withState(stage, (saved) => createHop(stage, saved));
    }
  }

  /** The keys of a query's first window have no prefix. */
  #withState({ kind }: LogicalPlan, create: (saved?: StateEntries) => Operator): Operator {
    const prefix = kind === 'window' && !this.#stateful.has('') ? '' : `${this.#stateful.size}:`;
    const own = (saved: StateEntries): StateEntries =>
      new Map(
        [...saved].filter(([key]) => key.startsWith(prefix)).map(([key, value]) => [key.slice(prefix.length), value]),
      );
    const operator = create(this.saved && (prefix === '' ? this.saved : own(this.saved)));
    this.#stateful.set(prefix, operator);
    return operator;
  }

  #run(stepsInto: (results: Results) => Steps, sink?: ResultSink): Awaitable<Batch> {
    this.#scope.work.startBatch();
    const takePiece: ResultSink = (piece) => {
      this.#scope.work.startBatch();
      this.problems.endBatch();
      return sink?.(piece);
    };
    const results = new Results(sink && takePiece);
    const batch = drive(stepsInto(results), results);
    return batch instanceof Promise ? batch.finally(() => this.#endBatch()) : (this.#endBatch(), batch);
  }

  #endBatch(): void {
    this.#scope.release();
    this.problems.endBatch();
  }
}
