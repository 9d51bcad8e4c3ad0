import { BatchBuilder, type Batch } from '#batch';
import { expressionsOf, PLAN_VERSION, type LogicalPlan, type PluginHost, type Query, type Window } from '#plan';
import { createConstruct } from './construct.js';
import type { Datasets } from './datasets/datasets.js';
import { createIndexer } from './datasets/indexer.js';
import { filterInTurns, readsCatalog } from './datasets/turns.js';
import { createDescend } from './descend.js';
import { NO_ROWS, Scope } from './expressions/scope.js';
import { createFilter } from './filter.js';
import { createHop } from './hop.js';
import { LeadingSteps, type LeadingRole } from './leading-steps.js';
import { selectAll, type Awaitable, type Operator, type Selection } from './operator.js';
import { ApplyOperator } from './plugins/apply.js';
import { createGatherer } from './plugins/gather.js';
import { Problems, type Problem } from './problems.js';
import type { StateEntries } from './state.js';
import { CountWindow } from './window/count-window.js';
import { StreamWindow } from './window/stream-window.js';
import { TimeWindow } from './window/time-window.js';

/** The operators that one stream's items go through, each with the number that it knows that stream by. */
type Route = readonly (readonly [operator: Operator, stream: number])[];
type Steps<Result> = Generator<Awaitable<Selection>, Result, Selection>;

function createWindow(plan: Window, scope: Scope, saved?: StateEntries): Operator {
  const { window } = plan;
  if (window.over === 'stream') return new StreamWindow(plan, scope, saved);
  return window.over === 'count'
    ? new CountWindow(plan, window, scope, saved)
    : new TimeWindow(plan, window, scope, saved);
}

/** Only waits if a step does. */
function drive<Result>(steps: Steps<Result>, last?: Selection): Awaitable<Result> {
  for (let step = steps.next(last as Selection); ; step = steps.next(step.value)) {
    if (step.done) return step.value;
    if (step.value instanceof Promise) return step.value.then((selection) => drive(steps, selection));
  }
}

function* follow(route: Route, selection: Selection): Steps<Batch> {
  for (const [operator, stream] of route) selection = yield operator.push(selection, stream);
  return selection.batch;
}

function concatenate(batches: readonly Batch[]): Batch {
  if (batches.length < 2) return batches[0] ?? NO_ROWS;
  const builder = new BatchBuilder();
  for (const batch of batches) {
    for (let row = 0; row < batch.length; row++) {
      builder.copy(batch.shape(row), batch.cells, batch.bases[row]);
      builder.endItem();
    }
  }
  return builder.toBatch(() => 'a result');
}

function* finish(route: Route): Steps<Batch> {
  const batches: Batch[] = [];
  for (const [index, [operator, stream]] of route.entries()) {
    if (operator.end) batches.push(yield* follow(route.slice(index + 1), yield operator.end(stream)));
    if (operator.isOpen) break;
  }
  return concatenate(batches.filter(({ length }) => length > 0));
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
  /** By the start of their keys in a checkpoint. */
  readonly #stateful = new Map<string, Operator>();
  readonly #savedRevisions = { problems: 0, leading: 0 };

  /** With `saved`, which may be empty, the runner resumes from a checkpoint and tracks changes for the next. */
  constructor(
    query: Query,
    private saved?: StateEntries,
    host?: PluginHost,
    datasets?: () => Datasets,
  ) {
    if (query.version > PLAN_VERSION)
      throw new Error(`the plan has version ${query.version}, which needs a newer StarGlobe`);
    this.problems = new Problems(saved?.get('problems') as Problem[] | undefined);
    this.#leading = new LeadingSteps(saved?.get('leading') as [string, LeadingRole][] | undefined);
    this.#scope = new Scope(this.problems, this.#leading, host, datasets);
    this.#routes = this.#routesTo(query.plan);
    this.saved = undefined;
  }

  /**
   * Throws if the query passes one of its limits; so does `end`. The runner can't be used after that. Both give a promise
   * only if the query calls a plugin or reads a catalogue. `rows` may leave out rows that the query's filters would drop. `stream` counts the
   * plan's scans.
   */
  push(batch: Batch, rows = selectAll(batch).rows, stream = 0): Awaitable<Batch> {
    this.#startBatch();
    return drive(follow(this.#routes[stream], { batch, rows }));
  }

  /** The results of the windows and operators that were still open. */
  end(stream = 0): Awaitable<Batch> {
    this.#startBatch();
    return drive(finish(this.#routes[stream]));
  }

  /** The entries that changed since the last call. They are live objects: serialize them before the next `push`. */
  takeChanges(): StateEntries {
    const changes: StateEntries = new Map();
    for (const [prefix, operator] of this.#stateful) {
      const own: StateEntries = prefix === '' ? changes : new Map<string, unknown>();
      operator.drainInto?.(own);
      if (own !== changes) for (const [key, value] of own) changes.set(prefix + key, value);
    }
    for (const [key, part] of [
      ['problems', this.problems],
      ['leading', this.#leading],
    ] as const) {
      if (part.revision !== this.#savedRevisions[key]) changes.set(key, part.list());
      this.#savedRevisions[key] = part.revision;
    }
    return changes;
  }

  #routesTo(stage: LogicalPlan): Route[] {
    if (stage.kind === 'scan') return [[]];
    const inputs = [stage.input, ...(stage.kind === 'apply' ? stage.sides : [])].map((input) => this.#routesTo(input));
    const operator = this.#create(stage);
    return inputs.flatMap((routes, stream) => {
      const expressions = stage.kind === 'apply' ? stage.operands[stream] : expressionsOf(stage);
      const before = [createIndexer(expressions, this.#scope, this.problems), createGatherer(expressions, this.#scope)];
      const own: Route = [...before.flatMap((helper) => (helper ? [[helper, 0] as const] : [])), [operator, stream]];
      return routes.map((route) => [...route, ...own]);
    });
  }

  #create(stage: Exclude<LogicalPlan, { kind: 'scan' }>): Operator {
    const scope = this.#scope;
    switch (stage.kind) {
      case 'descend':
        return createDescend(stage, scope);
      case 'filter': {
        const filter = createFilter(stage.predicate, scope);
        return readsCatalog(stage.predicate) ? filterInTurns(filter, scope) : filter;
      }
      case 'construct':
        return createConstruct(stage.result, scope);
      case 'window':
        return this.#withState(stage, (saved) => createWindow(stage, scope, saved));
      case 'apply':
        return this.#withState(stage, (saved) => new ApplyOperator(stage, scope, saved));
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

  #startBatch(): void {
    this.#scope.work.startBatch();
    this.problems.startBatch();
  }
}
