import { isAdmin, Refusal, type Caller } from '#control';
import { apartOf, type Routing, type RouteEnd } from '#planner';
import type { StreamRow } from '../store/entities.js';
import { groupsOf, sourceOf } from '../store/groups.js';
import { Members } from '../store/members.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import { costsOf, routingOf } from '../routing/situations.js';
import { mayRead } from './privacy.js';
import { resourceOfDataset, resourceOfPlugin, resourceOfStream } from './resources.js';

/** Ends a refusal that may name neither the subscriptions in its way nor their owners. */
export const USED_BY_OTHERS = "is used by others' subscriptions, which only their owners or an admin can remove.";

/** Refuses a name that belongs to something which the caller may not know of, and says no more than that. */
export function nameTaken(name: string): Refusal {
  return new Refusal(403, `The name "${name}" is taken. Choose another.`);
}

const known = new WeakMap<Snapshot, Map<Caller['owner'], Snapshot>>();

function only<Value>(
  map: ReadonlyMap<string, Value>,
  keeps: (value: Value, key: string) => boolean,
): Map<string, Value> {
  return new Map([...map].filter(([key, value]) => keeps(value, key)));
}

/** The routing of the view's own subscriptions to a stream, as if each ran alone. */
function apartIn(view: Snapshot, stream: StreamRow, { flows, sinks }: Routing): Routing {
  const own = groupsOf(view, stream).flatMap(({ members }) =>
    members.map(({ id }) => [id, sinks.get(id) as RouteEnd] as const),
  );
  return apartOf({ flows, sinks: new Map(own) }, sourceOf(stream), view.topology, costsOf(view, stream));
}

/**
 * A shared flow tells of the queries that share it, and so does whether a query can reuse it. On a stream that others
 * subscribe to, or did, an owner's subscriptions are therefore shown as if each ran alone.
 */
function narrow(snapshot: Snapshot, owner: Caller['owner']): Snapshot {
  const streams = only(snapshot.streams, (stream) => mayRead(owner, resourceOfStream(stream), snapshot));
  const datasets = snapshot.datasets.filter((row) => mayRead(owner, resourceOfDataset(row), snapshot));
  const plugins = snapshot.plugins.filter((plugin) => mayRead(owner, resourceOfPlugin(plugin), snapshot));
  const members = owner === undefined ? new Members() : snapshot.members.only(owner);
  const routings = new Map<string, Routing>();
  const groups = new Map<string, Group>();
  const statistics = only(snapshot.statistics, (_, name) => streams.has(name));
  const sources = only(snapshot.sources, (source) => source.owner === owner);
  const view = { ...snapshot, streams, datasets, plugins, members, routings, groups, statistics, sources };
  const isUnshared = ({ name, soleSubscriber }: StreamRow): boolean => soleSubscriber === owner && streams.has(name);
  for (const [id, group] of snapshot.groups) {
    const own = members.ofGroup(id);
    if (isUnshared(group.stream)) groups.set(id, group);
    else if (own.length > 0) groups.set(id, { ...group, members: own, flows: [] });
  }
  for (const stream of new Set([...groups.values()].map((group) => group.stream))) {
    const routing = routingOf(snapshot, stream);
    routings.set(stream.name, isUnshared(stream) ? routing : apartIn(view, stream, routing));
  }
  return view;
}

/** The catalogue without others' subscriptions and sources, and without what the caller may not read. Nothing is stored from it. */
export function viewOf(snapshot: Snapshot, caller: Caller): Snapshot {
  if (isAdmin(caller)) return snapshot;
  const views = known.get(snapshot) ?? new Map<Caller['owner'], Snapshot>();
  const view = views.get(caller.owner) ?? narrow(snapshot, caller.owner);
  known.set(snapshot, views.set(caller.owner, view));
  return view;
}
