import { Refusal, type PlanOperator, type PlanRequest } from '#control';
import { scansOf, suggest, type Query } from '#plan';
import { compileStep, type Step } from '#planxml';
import type { PlanRow, StreamRow } from '../catalogue/entities.js';
import { readersOf } from '../catalogue/groups.js';
import type { Snapshot } from '../catalogue/snapshot.js';
import { checking } from '../checking.js';
import { fitToStreams } from '../subscriptions/plan-subscription.js';

const MEMBER = 'plan';

function refuse(status: number, { line }: { readonly line: number }, reason: string): never {
  throw new Refusal(status, `The plan, line ${line}: ${reason}`, { line, member: MEMBER });
}

/** Throws unless all who read these operators' streams go with them. */
export function requireUnread(operators: readonly PlanOperator[], snapshot: Snapshot): void {
  for (const { id, stream } of operators) {
    const reader = readersOf(snapshot, stream).find(
      (own) => !operators.some(({ subscription }) => subscription === own.id),
    );
    if (reader)
      throw new Refusal(409, `The subscription ${reader.id} still reads the operator "${id}". Remove it first.`);
  }
}

/** The operators that a plan deletes, in the order in which they were installed. */
export function findDeleted({ blueprint }: PlanRequest, plans: readonly PlanRow[], snapshot: Snapshot): PlanOperator[] {
  const installed = plans.flatMap(({ operators }) => operators);
  const deleted = blueprint.deletions.map((deletion) => {
    const here = installed.filter(({ peer }) => peer === deletion.peer);
    return (
      here.find(({ id }) => id === deletion.id) ??
      refuse(
        400,
        deletion,
        `the peer "${deletion.peer}" has no operator "${deletion.id}".${suggest(
          deletion.id,
          here.map(({ id }) => id),
        )}`,
      )
    );
  });
  for (const dependency of blueprint.steps.flatMap(({ dependencies }) => dependencies))
    if (deleted.some(({ stream }) => stream === dependency.stream))
      refuse(409, dependency, `the plan deletes the operator that writes "${dependency.id}".`);
  requireUnread(deleted, snapshot);
  return installed.filter((operator) => deleted.includes(operator));
}

/** Checks all that a plan refers to, and compiles its operators. */
export function compilePlan(
  { blueprint, uploads }: PlanRequest,
  plans: readonly PlanRow[],
  snapshot: Snapshot,
  peers: readonly string[],
): Query[] {
  const streams = new Map(snapshot.streams);
  const library = [...snapshot.plugins, ...uploads.map(({ manifest }) => manifest)];
  const installed = plans.flatMap(({ operators }) => operators);
  if (blueprint.steps.length > 0 && plans.some(({ id }) => id === blueprint.id))
    throw new Refusal(409, `A plan "${blueprint.id}" is installed already. Remove it, or choose another id.`);
  const compile = (step: Step): Query => {
    const { id, peer, output } = step;
    if (!peers.includes(peer)) refuse(400, step, `no peer "${peer}" is up.${suggest(peer, peers)}`);
    if (streams.has(output)) refuse(409, step, `there is a stream "${output}" already. Choose another id.`);
    if (installed.some((other) => other.id === id && other.peer === peer))
      refuse(409, step, `the peer "${peer}" has an operator "${id}" already.`);
    const { query } = checking(MEMBER, () =>
      fitToStreams(
        compileStep(step, blueprint.steps, () => library),
        streams,
      ),
    );
    const { retention } = (streams.get(scansOf(query.plan)[0].stream) as StreamRow).settings;
    streams.set(output, { name: output, topic: '', producer: null, settings: { peer, partitions: 1, retention } });
    return query;
  };
  return blueprint.steps.map(compile);
}
