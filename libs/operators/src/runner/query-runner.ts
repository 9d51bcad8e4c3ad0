import type { Batch } from '#batch';
import { NewerFormat } from '#common';
import { PLAN_VERSION, type PluginHost, type Query } from '#plan';
import type { Datasets } from '../datasets/datasets.js';
import { RowScope } from '../expressions/scope.js';
import type { Watch } from '../expressions/work-meter.js';
import { LeadingSteps, type LeadingRole } from '../core/leading-steps.js';
import { OperatorGraph } from './operator-graph.js';
import { NO_ROWS, selectAll, type Awaitable, type StateEntries } from '../core/operator.js';
import { Problems, type QueryProblem } from '../core/problems.js';
import {
  drive,
  finish,
  follow,
  leaveFinite,
  ResultCollector,
  type ResultCallback,
  type RouteSteps,
} from '../core/route.js';
import { SHARED_ROWS_MIN } from '../core/sharing.js';
import { NO_CONSTANTS, type Constants } from '../expressions/constants.js';
import { templateOf, type QueryTemplate, type TemplateCaller } from '../templates/query-template.js';
import type { SpillStore } from '../window/spill.js';

/**
 * The scans that start with finite input: a file, or the items that a stream had stored at some moment. Time windows
 * and joins are exact over it in any order of its items, so they hold results back until `goLive` or `end` says that
 * it is over.
 */
export interface FiniteInput {
  readonly scans: readonly number[];
  /** Where windows keep their state meanwhile. By default that is in memory, up to a limit. */
  readonly store?: SpillStore;
  /**
   * Whether the input may be a feed whose end is far off. A join whose streams all declare a lateness then doesn't wait
   * to sort it.
   */
  readonly isPiped?: boolean;
}

/** The checkpoint's entry for the scans whose finite input is not over. */
const FINITE_SCANS = 'finite';

/**
 * Runs one query. Runners that are given the same batch share its parse, its columns and their numeric views.
 * How the stream is cut into batches never changes the results.
 *
 * A stateless query runs on its template while it gets few rows at a time. It builds operators of its own only for many
 * rows, on which reordering its tests and sharing them with equal queries pay, and for rows that the template declines.
 */
export class QueryRunner implements TemplateCaller {
  readonly problems: Problems;
  readonly leading: LeadingSteps;
  readonly constants: Constants;
  /** Called every so often while the query computes. If it throws, so does the query. */
  watch: Watch | undefined;
  readonly #template: QueryTemplate | undefined;
  #graph: OperatorGraph | undefined;
  readonly #finiteScans: Set<number>;
  #savedFiniteScans: number;
  readonly #savedRevisions = { problems: 0, leading: 0 };

  /** With `saved`, which may be empty, the runner resumes from a checkpoint and tracks changes for the next. */
  constructor(
    private readonly query: Query,
    saved?: StateEntries,
    private readonly host?: PluginHost,
    readonly datasets?: () => Datasets,
    private readonly finite: FiniteInput = { scans: [] },
  ) {
    if (query.version > PLAN_VERSION)
      throw new NewerFormat(`the plan has version ${query.version}, which needs a newer StarGlobe`);
    this.problems = new Problems(saved?.get('problems') as QueryProblem[] | undefined);
    this.leading = new LeadingSteps(saved?.get('leading') as [string, LeadingRole][] | undefined);
    this.#finiteScans = new Set((saved?.get(FINITE_SCANS) as number[] | undefined) ?? finite.scans);
    this.#savedFiniteScans = this.#finiteScans.size;
    const instance = templateOf(query);
    this.#template = instance?.template;
    this.constants = instance?.constants ?? NO_CONSTANTS;
    if (!instance) this.#graph = this.#buildGraph(saved);
  }

  /**
   * Runs the query on a batch, and returns its results. `rows` may leave out rows that the query's filters would drop,
   * and `stream` is the number of a scan in the plan.
   *
   * This and `end` throw if the query passes one of its limits, after which the runner can't be used. Both return a
   * promise only if the query calls a plugin, reads a catalogue, joins streams or has finite input.
   */
  push(batch: Batch, rows = selectAll(batch).rows, stream = 0): Awaitable<Batch> {
    const input = { batch, rows };
    const shared = rows.length < SHARED_ROWS_MIN ? this.#template?.run(this, input) : undefined;
    if (shared) return shared;
    this.#graph ??= this.#buildGraph();
    return this.#run(({ routes }, results) => follow(routes[stream], 0, input, results));
  }

  /** Whether the stream's finite input is still being read. */
  isFinite(stream: number): boolean {
    return this.#finiteScans.has(stream);
  }

  /** Ends the stream's finite input, and returns the results that waited for that. Further items are live. */
  goLive(stream = 0, onResults?: ResultCallback): Awaitable<Batch> {
    this.#finiteScans.delete(stream);
    return this.#run(
      (graph, results) => leaveFinite(graph.routes[stream], 0, graph.hasFiniteInput, results),
      onResults,
    );
  }

  /**
   * Ends the stream, and returns the results of the windows and operators that were still open. With `onResults` they
   * go there instead, batch by batch, and the limits on a batch hold for each of those.
   */
  end(stream = 0, onResults?: ResultCallback): Awaitable<Batch> {
    const wasFinite = this.#finiteScans.delete(stream);
    return this.#run(
      (graph, results) => finish(graph.routes[stream], results, wasFinite ? graph.hasFiniteInput : undefined),
      onResults,
    );
  }

  /** The streams that a join has read less far than this one. */
  behind(stream: number): number[] {
    return this.#graph?.pacing.behind(stream, false) ?? [];
  }

  /** The streams that this one is so far ahead of that they should be read first, if they have items. */
  awaited(stream: number): number[] {
    return this.#graph?.pacing.behind(stream, true) ?? [];
  }

  /** The streams whose clocks hold results back, and how long each may be silent before it counts as idle. */
  stalledOn(): { stream: number; idleSeconds: number }[] {
    return this.#graph?.pacing.stalledOn() ?? [];
  }

  /** Treats these streams as idle, and returns the results that only they were holding back. */
  idle(streams: readonly number[]): Awaitable<Batch> {
    return this.#run(({ pacing }, results) => pacing.idle(streams, results));
  }

  /** The entries that changed since the last call. They are live objects: serialize them before the next `push`. */
  takeChanges(): StateEntries {
    const changes: StateEntries = new Map();
    this.#graph?.drainInto(changes);
    for (const key of ['problems', 'leading'] as const) {
      if (this[key].revision !== this.#savedRevisions[key]) changes.set(key, this[key].list());
      this.#savedRevisions[key] = this[key].revision;
    }
    if (this.#finiteScans.size !== this.#savedFiniteScans) changes.set(FINITE_SCANS, [...this.#finiteScans]);
    this.#savedFiniteScans = this.#finiteScans.size;
    return changes;
  }

  #buildGraph(saved?: StateEntries): OperatorGraph {
    const { problems, finite } = this;
    return new OperatorGraph(this.query.plan, {
      scope: new RowScope(problems, this.datasets, this.host, this.leading),
      problems,
      saved,
      finiteScans: this.#finiteScans,
      spillStore: finite.store,
      isPiped: finite.isPiped ?? false,
    });
  }

  /** A query without operators of its own holds nothing back, and so has no steps to take. */
  #run(
    stepsOf: (graph: OperatorGraph, results: ResultCollector) => RouteSteps,
    onResults?: ResultCallback,
  ): Awaitable<Batch> {
    const graph = this.#graph;
    if (!graph) return NO_ROWS;
    const { scope } = graph;
    scope.work.watch = this.watch;
    scope.work.startBatch();
    const takePart: ResultCallback = (part) => {
      scope.work.startBatch();
      this.problems.endBatch();
      return onResults?.(part);
    };
    const endBatch = (): void => {
      scope.release();
      this.problems.endBatch();
    };
    const results = new ResultCollector(onResults && takePart);
    const batch = drive(stepsOf(graph, results), results);
    if (batch instanceof Promise) return batch.finally(endBatch);
    endBatch();
    return batch;
  }
}
