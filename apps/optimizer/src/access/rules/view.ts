import { isAdmin, Refusal, type Caller } from '#control';
import { apartOf, type RouteEnd, type Routing } from '#planner';
import { costsOf, groupsOf, MemberIndex, routingOf, streamPeerOf } from '../../store/index.js';
import type { PipelineGroup, Snapshot, StreamRow } from '../../store/index.js';
import { mayRead } from './privacy.js';
import { resourceOfDataset, resourceOfPlugin, resourceOfStream } from './resources.js';

/** The end of a refusal that may name neither the subscriptions in its way nor their owners. */
export const USED_BY_OTHERS = "is used by others' subscriptions, which only their owners or an admin can remove.";

/** Refuses a name that belongs to something which the caller may not know of, and says no more than that. */
export function nameTaken(name: string): Refusal {
  return new Refusal(403, `The name "${name}" is taken. Choose another.`);
}

const viewsBySnapshot = new WeakMap<Snapshot, Map<Caller['owner'], Snapshot>>();

function only<Value>(
  map: ReadonlyMap<string, Value>,
  keeps: (value: Value, key: string) => boolean,
): Map<string, Value> {
  return new Map([...map].filter(([key, value]) => keeps(value, key)));
}

/** The routing of the view's own subscriptions to a stream, as if each ran alone. */
function apartIn(view: Snapshot, stream: StreamRow, { flows, routeEnds }: Routing): Routing {
  const own = groupsOf(view, stream).flatMap(({ members }) =>
    members.map(({ id }) => [id, routeEnds.get(id) as RouteEnd] as const),
  );
  return apartOf({ flows, routeEnds: new Map(own) }, streamPeerOf(stream), view.topology, costsOf(view, stream));
}

/**
 * Builds an owner's view. A shared flow reveals something of the queries that share it, and so does whether a query can
 * reuse it. So on a stream that others subscribe to, or did, the owner's subscriptions are shown as if each ran alone.
 */
function narrow(snapshot: Snapshot, owner: Caller['owner']): Snapshot {
  const streams = only(snapshot.streams, (stream) => mayRead(owner, resourceOfStream(stream), snapshot));
  const datasets = snapshot.datasets.filter((row) => mayRead(owner, resourceOfDataset(row), snapshot));
  const plugins = snapshot.plugins.filter((plugin) => mayRead(owner, resourceOfPlugin(plugin), snapshot));
  const members = owner === undefined ? new MemberIndex() : snapshot.members.only(owner);
  const routings = new Map<string, Routing>();
  const groups = new Map<string, PipelineGroup>();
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

/**
 * The snapshot as a caller may see it: without others' subscriptions and sources, and without what the caller may not
 * read. A view is only for answers and checks, and nothing is ever stored from it.
 */
export function viewOf(snapshot: Snapshot, caller: Caller): Snapshot {
  if (isAdmin(caller)) return snapshot;
  const views = viewsBySnapshot.get(snapshot) ?? new Map<Caller['owner'], Snapshot>();
  const view = views.get(caller.owner) ?? narrow(snapshot, caller.owner);
  viewsBySnapshot.set(snapshot, views.set(caller.owner, view));
  return view;
}
