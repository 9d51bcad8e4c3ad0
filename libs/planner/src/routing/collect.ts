import type { Positions } from '#plan';
import { dropUnread } from './draft.js';
import type { Flow, FlowReader, Routing } from './routing.js';
import { stopsOf } from './wiring.js';

/** Says how far a subscription or segment has committed: Infinity once it is closed, and undefined if unknown. */
type PositionOf = (member: string, partition: number) => number | undefined;

export function hasLeftovers({ flows, routeEnds }: Routing): boolean {
  return (
    [...flows.values()].some(({ segments, legs }) => segments.length > 1 || legs.length > 1) ||
    [...routeEnds.values()].some(({ legs }) => legs.length > 1)
  );
}

function isPast(positions: Positions, mark: Positions | undefined): boolean {
  return mark !== undefined && mark.every((position, partition) => positions[partition] >= position);
}

/** Drops the input ranges, segments and flows that all their readers have passed. Without any, it returns `routing`. */
export function collect(routing: Routing, partitions: number, positionOf: PositionOf): Routing {
  const each = (position: (partition: number) => number): number[] =>
    Array.from({ length: partitions }, (_, partition) => position(partition));
  // For each flow, the earliest positions that one of its readers has yet to read.
  const floors = new Map<string | null, Positions>();
  let hasChanged = false;

  const advance = <Own extends FlowReader>(reader: Own, positionIn: (partition: number) => number): Own => {
    const positions = each(positionIn);
    const legs = reader.legs.slice(reader.legs.findIndex(({ until }) => !isPast(positions, until)));
    legs.forEach(({ flow }, i) => {
      const from = (partition: number): number => Math.max(positions[partition], legs[i - 1]?.until?.[partition] ?? 0);
      const floor = each((partition) => Math.min(from(partition), floors.get(flow)?.[partition] ?? Infinity));
      floors.set(flow, floor);
    });
    hasChanged ||= legs.length < reader.legs.length;
    return legs.length < reader.legs.length ? { ...reader, legs } : reader;
  };
  const slowestSegment = (flow: Flow, partition: number): number =>
    Math.min(
      ...flow.segments.map(({ id, starts }, i) => {
        const position = positionOf(id, partition) ?? starts[partition];
        return position >= (stopsOf(flow, i)?.[partition] ?? Infinity) ? Infinity : position;
      }),
    );
  const routeEnds = new Map(
    [...routing.routeEnds].map(([id, end]) => [id, advance(end, (partition) => positionOf(id, partition) ?? 0)]),
  );
  const flows = new Map(
    [...routing.flows].map(([id, flow]) => [id, advance(flow, (partition) => slowestSegment(flow, partition))]),
  );

  for (const flow of flows.values()) {
    const first = flow.segments.findIndex((_, i) => !isPast(floors.get(flow.id) ?? [], flow.segments[i + 1]?.starts));
    if (first > 0) flows.set(flow.id, { ...flow, segments: flow.segments.slice(first) });
    hasChanged ||= first > 0;
  }
  dropUnread(flows, routeEnds);
  return hasChanged ? { flows, routeEnds } : routing;
}
