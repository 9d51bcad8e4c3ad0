import {
  allStagesOf,
  expressionsOf,
  mapStages,
  PLAN_VERSION,
  usesOfStage,
  withSharedResult,
  type Construct,
  type LogicalPlan,
  type Query,
  type ResultRoot,
} from '#plan';
import { checkPluginCalls } from './check-plugin-calls.js';
import { delayPlugins } from './delay-plugins.js';
import { convertGroupAngles } from './group-angles.js';

const ORDERLESS_AGGREGATES = ['count', 'sum', 'sql:sum', 'avg', 'min', 'max', 'stddev', 'stddev-pop'];

function dependsOnOrder(stage: LogicalPlan): boolean {
  if (stage.kind === 'window')
    return stage.window.over !== 'stream' || stage.aggregates.some(({ name }) => !ORDERLESS_AGGREGATES.includes(name));
  return stage.kind === 'join' || usesOfStage(stage).some(({ signature }) => !signature.pure);
}

/** Makes each join emit its rows in time order if a later stage depends on their order. */
function orderJoins<Stage extends LogicalPlan>(stage: Stage, matters = false): Stage {
  if (stage.kind === 'scan') return stage;
  const below = (input: LogicalPlan): LogicalPlan => orderJoins(input, matters || dependsOnOrder(stage));
  return {
    ...stage,
    input: below(stage.input),
    ...('sides' in stage && { sides: stage.sides.map(below) }),
    ...(stage.kind === 'join' && matters && { isOrdered: true }),
  };
}

/** Runs the last checks and rewrites of compiling, which both languages share. */
export function finishQuery(root: ResultRoot, plan: Construct): Query {
  checkPluginCalls(allStagesOf(plan).flatMap(expressionsOf));
  const query = mapStages({ version: PLAN_VERSION, root, plan: convertGroupAngles(plan) }, (stage) =>
    stage.kind === 'construct' ? convertGroupAngles(stage) : stage,
  );
  return withSharedResult(mapStages({ ...query, plan: orderJoins(query.plan) }, delayPlugins));
}
