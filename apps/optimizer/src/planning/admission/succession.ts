import type { EntityManager } from 'typeorm';
import { Refusal, requireOwner } from '#control';
import { splitSite } from '#log';
import { allStagesOf, scansOf, type LogicalPlan } from '#plan';
import { sumProgress } from '#records';
import type { Succession } from '#runtime';
import { refuseIfExposing } from '../../access/index.js';
import { groupOfMember, identityOf, inputStreamsOf, SubscriptionRow } from '../../store/index.js';
import type { EditOrigin, PipelineGroup, Snapshot, StreamRow } from '../../store/index.js';
import type { HaltPoint, NewSubscription, Predecessor } from '../compiling/new-subscription.js';

const STATELESS: readonly LogicalPlan['kind'][] = ['scan', 'descend', 'filter', 'construct', 'hop'];

function isInFiniteInput({ queries }: SubscriptionRow, { positions }: HaltPoint): boolean {
  return scansOf(queries[0].plan).some(({ finiteUntil = [] }, scan) =>
    finiteUntil.some((end, partition) => positions[scan][partition] < end),
  );
}

/**
 * Where a new query takes over from one that has halted. A replay holds all its windows and matches back until it has
 * read the stored items. If it halts before that, it counts as not begun, so that the new query loses none of them.
 */
export function predecessorOf(row: SubscriptionRow, haltPoint: HaltPoint): Predecessor {
  if (haltPoint.progress.emitted > 0 || !isInFiniteInput(row, haltPoint)) return { ...haltPoint, row };
  const positions = [row.starts, ...row.sides.map(({ start }) => [start])];
  return { row, positions, progress: sumProgress([]), isRewound: true };
}

/** The named subscription that writes this stream, if one does. */
export async function namedProducerOf(
  { producer }: StreamRow,
  manager: EntityManager,
): Promise<SubscriptionRow | undefined> {
  const row = producer === null ? null : await manager.findOneBy(SubscriptionRow, { id: producer });
  return row?.request.name === undefined ? undefined : row;
}

/** The names of these streams, and of all that they are made from. */
function lineageOf(streams: readonly StreamRow[], snapshot: Snapshot): Set<string> {
  const found = new Set(streams);
  for (const stream of found) for (const input of inputStreamsOf(stream, snapshot)) found.add(input);
  return new Set([...found].map(({ name }) => name));
}

/** The subscription that a new one would replace, or undefined if the name is free. Throws if it can't be replaced. */
export async function findPredecessor(
  { request, streams, queries, edited, caller }: NewSubscription,
  snapshot: Snapshot,
  manager: EntityManager,
): Promise<SubscriptionRow | undefined> {
  if (edited && !groupOfMember(edited.id, snapshot))
    throw new Refusal(409, 'Another request has just changed the subscription. Try again.');
  if (edited && streams[0].name !== edited.stream)
    throw new Refusal(409, `An edit must keep the first stream, "${edited.stream}". To read another, subscribe anew.`);
  if (edited && request.name === undefined) return edited;
  if (request.replace && request.name === undefined) throw new Refusal(400, '"replace" needs a "name".');
  const output = snapshot.streams.get(request.name ?? '');
  if (!output) return undefined;
  const { name } = output;
  const old = await namedProducerOf(output, manager);
  if (!old)
    throw new Refusal(409, `There is a stream "${name}" already, which is no view, rule or named subscription.`);
  requireOwner(caller, old.owner, `The stream "${name}"`);
  if (!request.replace)
    throw new Refusal(409, `There is a stream "${name}" already. Replace its query, or choose another name.`);
  if (lineageOf(streams, snapshot).has(name))
    throw new Refusal(409, `The new query reads what "${name}" writes, which would make a cycle.`);
  if (streams[0].name !== old.stream)
    throw new Refusal(
      409,
      `A query that replaces that of "${name}" must have the same first stream, "${old.stream}". To read another, drop "${name}" and create it anew.`,
    );
  if (request.private && !edited && !output.settings.private)
    throw new Refusal(409, `A replacement keeps the settings of "${name}". Make that stream private first.`);
  refuseIfExposing(output, { streams, queries }, snapshot);
  return old;
}

/** Refuses to move replaced results, since their topic stays on its brokers and readers' routes start at its peer. */
export function requireSamePlace(
  old: SubscriptionRow,
  peer: string,
  group: PipelineGroup,
  { routings }: Snapshot,
): void {
  const name = old.request.name ?? '';
  const isElsewhere = splitSite(group.pipelines[0].id).site !== splitSite(old.results).site;
  if (isElsewhere || (peer !== old.routeEnd.peer && routings.get(name)?.flows.size))
    throw new Refusal(409, `The results can't leave the peer "${old.routeEnd.peer}" when their query is replaced.`);
}

/** Where the predecessor stopped in the stream of one of the new query's scans, if it read that stream. */
export function inheritedStarts(
  { row, positions }: Predecessor,
  streams: readonly StreamRow[],
  scan: number,
): readonly number[] | undefined {
  const { name } = streams[scan];
  const scanned = [row.stream, ...row.sides.map(({ stream }) => stream)];
  const candidates = positions.filter((_, old) => scanned[old] === name);
  return candidates[streams.slice(0, scan).filter((stream) => stream.name === name).length] ?? candidates.at(0);
}

/** Whether a stage has state that a replacement drops. A join that only steers one stream is flushed by the halt. */
function holdsItems(stage: LogicalPlan): boolean {
  if (stage.kind !== 'join') return !STATELESS.includes(stage.kind);
  return stage.isOrdered === true || stage.members.filter(({ interval }) => !interval).length > 1;
}

export function originAfter({ row, progress }: Predecessor): EditOrigin {
  const { layout, ...identity } = identityOf(row);
  const parts = row.origin ? [row.origin.progress, progress] : [progress];
  return {
    ...identity,
    columns: layout.columns,
    progress: { ...sumProgress(parts), warnings: [], failure: undefined },
  };
}

export function successionOf({ row, progress, isRewound }: Predecessor, origin: EditOrigin | null): Succession {
  return {
    firstResult: (row.succession?.firstResult ?? 0) + progress.emitted,
    signature: origin?.serial,
    hasDroppedState: isRewound
      ? (row.succession?.hasDroppedState ?? false)
      : row.queries.some(({ plan }) => allStagesOf(plan).some(holdsItems)),
  };
}
