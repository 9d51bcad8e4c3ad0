import type { Batch } from '#batch';
import {
  conjunctsOf,
  inputsOf,
  ITEM,
  pathFrom,
  printPlan,
  scansOf,
  type Construct,
  type Descend,
  type Filter,
  type LogicalPlan,
  type Query,
} from '#plan';
import { createConstruct } from '../stages/construct.js';
import { createDescend } from '../stages/descend.js';
import { selectAll } from '../core/operator.js';
import { allHold, ConditionTracer, guardsOf, MEMBERS_SHOWN, type Condition } from './conditions.js';
import { RowEvaluator, type TraceContext } from './row-evaluator.js';
import { textOfExpr } from './operands.js';

/** A stage whose output for a row depends on no other row. */
type RowStage = Filter | Descend | Construct;

interface ItemTrace {
  /** The conditions that the item meets on its way. It passes if all of them hold. */
  readonly conditions: readonly Condition[];
  /** The part of the query that the conditions cover. */
  readonly covered: Query;
  /** The window, join or operator that comes after that part, as the plan prints it. */
  readonly next?: string;
}

function isRowStage(stage: LogicalPlan): stage is RowStage {
  return stage.kind === 'filter' || stage.kind === 'descend' || stage.kind === 'construct';
}

/** The stages that the items of one scan meet, from the scan on. */
function routeOf(stage: LogicalPlan, scan: number): LogicalPlan[] {
  let before = 0;
  for (const input of inputsOf(stage)) {
    const { length } = scansOf(input);
    if (scan < before + length) return [...routeOf(input, scan - before), stage];
    before += length;
  }
  return [stage];
}

class StageTracer {
  readonly #conditions: ConditionTracer;

  constructor(private readonly evaluator: RowEvaluator) {
    this.#conditions = new ConditionTracer(evaluator);
  }

  /** Traces a row through stages. `hasFailed` says that an earlier condition has dropped the row. */
  async trace(stages: readonly RowStage[], row: Batch, hasFailed = false): Promise<Condition[]> {
    if (stages.length === 0) return [];
    const [stage, ...later] = stages;
    const tests =
      stage.kind === 'descend' ? [] : stage.kind === 'filter' ? conjunctsOf(stage.predicate) : guardsOf(stage.result);
    const own = await this.#conditions.each(tests, row, false, hasFailed);
    const isDropped = hasFailed || !allHold(own);
    if (stage.kind === 'filter') return [...own, ...(await this.trace(later, row, isDropped))];
    return isDropped ? own : [...own, ...(await this.#traceOutput(stage, later, row))];
  }

  async #traceOutput(stage: Descend | Construct, later: readonly RowStage[], row: Batch): Promise<Condition[]> {
    const { scope } = this.evaluator;
    const expr = stage.kind === 'descend' ? pathFrom(ITEM, stage.steps) : stage.result;
    const { batch } = await (stage.kind === 'descend'
      ? createDescend(stage, scope).push(selectAll(row))
      : createConstruct(expr, scope).push(await this.evaluator.prepare(expr, row)));
    if (batch.length === 0)
      return [{ text: `${textOfExpr(expr)} gives something`, holds: false, operands: [], parts: [] }];
    if (batch.length === 1 || later.length === 0) return this.trace(later, batch);
    const members: Condition[] = [];
    for (let index = 0; index < batch.length; index++) {
      const parts = await this.trace(later, batch.slice(index, index + 1));
      const member = { text: `member ${index + 1} of ${batch.length}`, holds: allHold(parts), operands: [], parts };
      if (member.holds) members.length = 0;
      if (members.length < MEMBERS_SHOWN) members.push(member);
      if (member.holds) break;
    }
    return [{ text: `some of ${textOfExpr(expr)} passes`, holds: members[0].holds, operands: [], parts: members }];
  }
}

/**
 * Shows how a query's conditions come out on the one item in the batch `item`, up to the first stage that needs other
 * items too. `scan` is the number of a scan in the plan. Throws if the query passes one of its limits.
 */
export async function traceItem(
  query: Query,
  scan: number,
  item: Batch,
  context: TraceContext = {},
): Promise<ItemTrace> {
  const route = routeOf(query.plan, scan);
  const end = route.findIndex((stage, place) => place > 0 && !isRowStage(stage));
  const stages = route.slice(1, end < 0 ? undefined : end).filter(isRowStage);
  const conditions = await new StageTracer(new RowEvaluator(context)).trace(stages, item);
  if (end < 0) return { conditions, covered: query };
  const covered: Query = { ...query, plan: { kind: 'construct', input: route[end - 1], result: ITEM } };
  return { conditions, covered, next: printPlan(route[end]).at(-1) };
}
