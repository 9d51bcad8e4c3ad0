import type { Batch } from '#batch';
import { PLAN_VERSION, stagesOf, type LogicalPlan, type Query, type Window } from '#plan';
import { createConstruct } from './construct.js';
import { createDescend } from './descend.js';
import { NO_ROWS, Scope } from './expressions/scope.js';
import { createFilter } from './filter.js';
import { LeadingSteps, type LeadingRole } from './leading-steps.js';
import { selectAll, type Operator } from './operator.js';
import { Problems, type Problem } from './problems.js';
import type { StateEntries } from './state.js';
import { CountWindow } from './window/count-window.js';
import { StreamWindow } from './window/stream-window.js';
import { TimeWindow } from './window/time-window.js';
import { WindowOperator } from './window/window-operator.js';

function createWindow(plan: Window, scope: Scope, saved?: StateEntries): Operator {
  const { window } = plan;
  if (window.over === 'stream') return new StreamWindow(plan, scope, saved);
  return window.over === 'count'
    ? new CountWindow(plan, window, scope, saved)
    : new TimeWindow(plan, window, scope, saved);
}

function createOperators(stage: LogicalPlan, scope: Scope, saved?: StateEntries): Operator[] {
  switch (stage.kind) {
    case 'scan':
      return [];
    case 'descend':
      return [createDescend(stage, scope)];
    case 'filter':
      return [createFilter(stage.predicate, scope)];
    case 'window':
      return [createWindow(stage, scope, saved)];
    case 'construct':
      return [createConstruct(stage.result, scope)];
  }
}

/**
 * Runs one query. Runners that are given the same batch share its parse, its columns and their numeric views.
 * How the stream is cut into batches never changes the results.
 */
export class QueryRunner {
  readonly problems: Problems;
  readonly #leading: LeadingSteps;
  readonly #scope: Scope;
  readonly #operators: readonly Operator[];
  readonly #savedRevisions = { problems: 0, leading: 0 };

  /** With `saved`, which may be empty, the runner resumes from a checkpoint and tracks changes for the next. */
  constructor(query: Query, saved?: StateEntries) {
    if (query.version > PLAN_VERSION)
      throw new Error(`the plan has version ${query.version}, which needs a newer StarGlobe`);
    this.problems = new Problems(saved?.get('problems') as Problem[] | undefined);
    this.#leading = new LeadingSteps(saved?.get('leading') as [string, LeadingRole][] | undefined);
    this.#scope = new Scope(this.problems, this.#leading);
    this.#operators = stagesOf(query.plan).flatMap((stage) => createOperators(stage, this.#scope, saved));
  }

  /**
   * Throws if the query passes one of its limits; so does `end`. The runner can't be used after that.
   * `rows` may leave out rows that the query's filters would drop.
   */
  push(batch: Batch, rows = selectAll(batch).rows): Batch {
    this.#startBatch();
    let selection = { batch, rows };
    for (const operator of this.#operators) selection = operator.push(selection);
    return selection.batch;
  }

  /** The results of the windows that were still open. */
  end(): Batch {
    this.#startBatch();
    let selection = selectAll(NO_ROWS);
    for (const operator of this.#operators) selection = operator.end?.() ?? operator.push(selection);
    return selection.batch;
  }

  /** The entries that changed since the last call. They are live objects: serialize them before the next `push`. */
  takeChanges(): StateEntries {
    const changes: StateEntries = new Map();
    for (const operator of this.#operators) if (operator instanceof WindowOperator) operator.drainInto(changes);
    for (const [key, part] of [
      ['problems', this.problems],
      ['leading', this.#leading],
    ] as const) {
      if (part.revision !== this.#savedRevisions[key]) changes.set(key, part.list());
      this.#savedRevisions[key] = part.revision;
    }
    return changes;
  }

  #startBatch(): void {
    this.#scope.work.startBatch();
    this.problems.startBatch();
  }
}
