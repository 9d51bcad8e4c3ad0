import { suggest } from '#common';
import { Refusal, type PlanOperator, type PlanRequest } from '#control';
import { scansOf, type Query } from '#plan';
import { compileSteps, type Step } from '#planxml';
import { checking } from '../checking.js';
import type { PlanRow, StreamRow } from '../store/entities.js';
import { readersOf } from '../store/groups.js';
import type { Snapshot } from '../store/snapshot.js';
import { fitToSources } from '../subscriptions/plan-subscription.js';

const MEMBER = 'plan';

function refuse(status: number, { line }: { readonly line: number }, reason: string): never {
  throw new Refusal(status, `The plan, line ${line}: ${reason}`, { line, member: MEMBER });
}

/** One who reads these operators' streams and is none of them. */
export function findReader(
  operators: readonly PlanOperator[],
  snapshot: Snapshot,
): { reader: string; operator: string } | undefined {
  return operators
    .flatMap(({ id, stream }) =>
      readersOf(snapshot, stream).map((own) => ({ reader: own.origin?.id ?? own.id, operator: id })),
    )
    .find(({ reader }) => !operators.some(({ subscription }) => subscription === reader));
}

export function requireUnread(operators: readonly PlanOperator[], snapshot: Snapshot): void {
  const found = findReader(operators, snapshot);
  if (found)
    throw new Refusal(
      409,
      `The subscription ${found.reader} still reads the operator "${found.operator}". Remove it first.`,
    );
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
  const compiled = checking(MEMBER, () => compileSteps(blueprint.steps, () => library));
  const fit = (step: Step, i: number): Query => {
    const { id, peer, output } = step;
    if (!peers.includes(peer)) refuse(400, step, `no peer "${peer}" is up.${suggest(peer, peers)}`);
    if (streams.has(output)) refuse(409, step, `there is a stream "${output}" already. Choose another id.`);
    if (installed.some((other) => other.id === id && other.peer === peer))
      refuse(409, step, `the peer "${peer}" has an operator "${id}" already.`);
    const { query } = checking(MEMBER, () => fitToSources(compiled[i], { ...snapshot, streams }));
    const { retention } = (streams.get(scansOf(query.plan)[0].stream) as StreamRow).settings;
    streams.set(output, { name: output, topic: '', producer: null, settings: { peer, partitions: 1, retention } });
    return query;
  };
  return blueprint.steps.map(fit);
}
