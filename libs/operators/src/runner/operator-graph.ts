import { allStagesOf, conjunctsOf, expressionsOf, inputsOf, usesIn, type LogicalPlan, type Window } from '#plan';
import { createConstruct } from '../stages/construct.js';
import { hasState, passingCorrections, REFUSE_CORRECTIONS } from '../stages/corrections.js';
import { readsCatalog } from '../datasets/datasets.js';
import { createIndexer } from '../stages/catalog-indexer.js';
import { yieldingFilter } from '../stages/yielding.js';
import { createDescend } from '../stages/descend.js';
import type { RowScope } from '../expressions/scope.js';
import { createAdaptiveFilter, createFilter } from '../stages/filter.js';
import { createHop } from '../stages/hop.js';
import { JoinOperator } from '../join/join-operator.js';
import type { Operator, StateEntries } from '../core/operator.js';
import { JoinPacing } from './join-pacing.js';
import { ApplyOperator } from '../stages/apply-plugin.js';
import { createGatherer } from '../stages/gather-calls.js';
import type { Problems } from '../core/problems.js';
import type { IsFinite, Route } from '../core/route.js';
import { shareFilter } from '../core/sharing.js';
import { WindowTypes } from '../types/window-types.js';
import { CountWindow } from '../window/count-window.js';
import { MemorySpillStore, type SpillStore } from '../window/spill.js';
import { StreamWindow } from '../window/stream-window.js';
import { TimeWindow } from '../window/time-window.js';
import { afterWindowConditions } from '../window/window-conditions.js';

function createWindow(plan: Window, scope: RowScope, saved?: StateEntries, finiteStore?: SpillStore): Operator {
  const { window } = plan;
  if (window.over === 'stream') return new StreamWindow(plan, scope, saved);
  return window.over === 'count'
    ? new CountWindow(plan, window, scope, saved)
    : new TimeWindow(plan, window, scope, saved, finiteStore);
}

interface OperatorSettings {
  readonly scope: RowScope;
  readonly problems: Problems;
  /** The checkpoint's entries. If this is given, even empty, the operators track their changes. */
  readonly saved?: StateEntries;
  /** The scans whose finite input is not over. The runner takes scans out of it as it goes. */
  readonly finiteScans: ReadonlySet<number>;
  readonly spillStore?: SpillStore;
  readonly isPiped: boolean;
}

/** The operators of one query, and the route through them for each of its scans. */
export class OperatorGraph {
  readonly scope: RowScope;
  readonly routes: readonly Route[];
  readonly pacing: JoinPacing;
  readonly #hasOneFilter: boolean;
  /** The operators that have state, by the prefix of their keys in a checkpoint. */
  readonly #stateful = new Map<string, Operator>();
  readonly #windowTypes: WindowTypes[] = [];
  readonly #settings: Omit<OperatorSettings, 'saved'>;
  #spillStore: SpillStore | undefined;
  /** The checkpoint is held only while the operators are built, since it may be large. */
  #saved: StateEntries | undefined;

  constructor(plan: LogicalPlan, { saved, ...settings }: OperatorSettings) {
    this.scope = settings.scope;
    this.#settings = settings;
    this.#spillStore = settings.spillStore;
    this.#saved = saved;
    this.#hasOneFilter = allStagesOf(plan).filter(({ kind }) => kind === 'filter').length === 1;
    this.routes = this.#routesTo(plan, 0);
    this.pacing = new JoinPacing(this.routes);
    this.#saved = undefined;
  }

  /** Adds the entries of the operators' state that changed since the last call. */
  drainInto(changes: StateEntries): void {
    for (const [prefix, operator] of this.#stateful) {
      const own: StateEntries = prefix === '' ? changes : new Map<string, unknown>();
      operator.drainInto?.(own);
      if (own !== changes) for (const [key, value] of own) changes.set(prefix + key, value);
    }
    for (const types of this.#windowTypes) types.drainInto(changes);
  }

  readonly hasFiniteInput: IsFinite = (operator, stream) =>
    [...this.#settings.finiteScans].some((scan) =>
      this.routes[scan].some(([own, port]) => own === operator && port === stream),
    );

  /** Builds the operators up to a stage, and returns a route for each scan below it, starting at `firstScan`. */
  #routesTo(stage: LogicalPlan, firstScan: number): Route[] {
    if (stage.kind === 'scan') return [[]];
    const inputs: Route[][] = [];
    const finiteInputs: boolean[] = [];
    for (const input of inputsOf(stage)) {
      const first = firstScan + inputs.flat().length;
      const routes = this.#routesTo(input, first);
      inputs.push(stage.kind === 'filter' ? routes : afterWindowConditions(input, routes));
      finiteInputs.push(routes.some((_, scan) => this.#settings.finiteScans.has(first + scan)));
    }
    const operator = this.#create(stage, finiteInputs);
    const types = stage.kind === 'window' ? this.#typesOf(stage) : undefined;
    return inputs.flatMap((routes, stream) => {
      const expressions = stage.kind === 'apply' ? stage.operands[stream] : expressionsOf(stage);
      const before = [
        hasState(stage) ? REFUSE_CORRECTIONS : undefined,
        createIndexer(expressions, this.scope, this.#settings.problems),
        createGatherer(expressions, this.scope),
        types?.before,
      ];
      const own: Route = [...before.flatMap((helper) => (helper ? [[helper, 0] as const] : [])), [operator, stream]];
      const after: Route = types ? [[types.after, 0]] : [];
      return routes.map((route) => [...route, ...own, ...after]);
    });
  }

  #typesOf(window: Window): WindowTypes {
    const types = new WindowTypes(window, this.scope, `types ${this.#windowTypes.length}`, this.#saved);
    this.#windowTypes.push(types);
    return types;
  }

  /** `finiteInputs` says for each of the stage's inputs whether it starts as finite. */
  #create(stage: Exclude<LogicalPlan, { kind: 'scan' }>, finiteInputs: readonly boolean[]): Operator {
    const { scope, problems, isPiped } = this.#settings;
    switch (stage.kind) {
      case 'descend':
        return createDescend(stage, scope);
      case 'filter': {
        const { predicate } = stage;
        if (readsCatalog(predicate)) return yieldingFilter(createFilter(predicate, scope), scope);
        const canReorder = conjunctsOf(predicate).length > 1 && usesIn(predicate).length === 0;
        const filter = (canReorder ? createAdaptiveFilter : createFilter)(predicate, scope);
        return this.#hasOneFilter ? shareFilter(filter, stage, problems) : filter;
      }
      case 'construct':
        return passingCorrections(createConstruct(stage.result, scope));
      case 'window': {
        const store = finiteInputs[0] ? (this.#spillStore ??= new MemorySpillStore()) : undefined;
        return this.#withState(stage, (saved) => createWindow(stage, scope, saved, store));
      }
      case 'apply': {
        const operator = this.#withState(stage, (saved) => new ApplyOperator(stage, scope, saved));
        return hasState(stage) || stage.sides.length > 0 ? operator : passingCorrections(operator);
      }
      case 'join':
        return this.#withState(stage, (saved) => new JoinOperator(stage, scope, saved, finiteInputs, isPiped));
      case 'hop':
        return this.#withState(stage, (saved) => createHop(stage, saved));
    }
  }

  /** Creates an operator with its own part of the checkpoint. The keys of a query's first window have no prefix. */
  #withState({ kind }: LogicalPlan, create: (saved?: StateEntries) => Operator): Operator {
    const prefix = kind === 'window' && !this.#stateful.has('') ? '' : `${this.#stateful.size}:`;
    const own = (saved: StateEntries): StateEntries =>
      new Map(
        [...saved].filter(([key]) => key.startsWith(prefix)).map(([key, value]) => [key.slice(prefix.length), value]),
      );
    const operator = create(this.#saved && (prefix === '' ? this.#saved : own(this.#saved)));
    this.#stateful.set(prefix, operator);
    return operator;
  }
}
