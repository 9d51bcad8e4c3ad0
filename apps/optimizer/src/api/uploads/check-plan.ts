import { suggest } from '#common';
import { Refusal, type PlanOperator, type PlanRequest } from '#control';
import { scansOf, type Query } from '#plan';
import { compileSteps, type PlanStep } from '#planxml';
import { checkMember } from '../../common/index.js';
import { bindToInputs } from '../../planning/index.js';
import { readersOf, type PlanRow, type Snapshot, type StreamRow } from '../../store/index.js';

const MEMBER = 'plan';

function refuse(status: number, { line }: { readonly line: number }, reason: string): never {
  throw new Refusal(status, `The plan, line ${line}: ${reason}`, { line, member: MEMBER });
}

type OutsideReader = { readonly reader: string; readonly operator: string };

/** Finds a subscription that reads these operators' streams and is not one of them. */
export function findReader(operators: readonly PlanOperator[], snapshot: Snapshot): OutsideReader | undefined {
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
    const { id, peer } = deletion;
    const here = installed.filter((operator) => operator.peer === peer);
    const ids = here.map((operator) => operator.id);
    return (
      here[ids.indexOf(id)] ?? refuse(400, deletion, `the peer "${peer}" has no operator "${id}".${suggest(id, ids)}`)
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
  const compiled = checkMember(MEMBER, () => compileSteps(blueprint.steps, () => library));
  const fit = (step: PlanStep, i: number): Query => {
    const { id, peer, output } = step;
    if (!peers.includes(peer)) refuse(400, step, `no peer "${peer}" is up.${suggest(peer, peers)}`);
    if (streams.has(output)) refuse(409, step, `there is a stream "${output}" already. Choose another id.`);
    if (installed.some((other) => other.id === id && other.peer === peer))
      refuse(409, step, `the peer "${peer}" has an operator "${id}" already.`);
    const { query } = checkMember(MEMBER, () => bindToInputs(compiled[i], { ...snapshot, streams }));
    const { retention } = (streams.get(scansOf(query.plan)[0].stream) as StreamRow).settings;
    streams.set(output, { name: output, topic: '', producer: null, settings: { peer, partitions: 1, retention } });
    return query;
  };
  return blueprint.steps.map(fit);
}
