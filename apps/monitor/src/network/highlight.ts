import type { ExplanationAnswer, FlowAnswer, OverviewAnswer } from '../api/types.js';
import { linkName } from '../hub/history.js';
import type { NetworkSelection } from '../navigation/selection.js';

/** What stays lit while the rest of the graph is dimmed. */
export interface Highlight {
  readonly peers: ReadonlySet<string>;
  /** By link, how many other subscriptions share what flows there for the selected one. */
  readonly links: ReadonlyMap<string, number>;
  readonly subscriptions: ReadonlySet<string>;
  readonly stream: string;
}

export function highlightOf(
  selection: NetworkSelection | undefined,
  { streams, subscriptions }: OverviewAnswer,
  explanation: ExplanationAnswer | undefined,
  flows: readonly FlowAnswer[] | undefined,
): Highlight | undefined {
  const along = (
    stream: string,
    route: readonly (FlowAnswer & { sharedWith?: number })[],
    ids: string[],
  ): Highlight => ({
    peers: new Set([
      streams.find(({ name }) => name === stream)?.peer ?? '',
      ...route.flatMap(({ from, to }) => [from, to]),
    ]),
    links: new Map(route.map((flow) => [linkName(flow), flow.sharedWith ?? 0])),
    subscriptions: new Set(ids),
    stream,
  });
  if (selection?.kind === 'subscription' && explanation) {
    const { stream, route } = explanation;
    // A subscription without flows shares only the pass over the stream, with the others on its peer.
    const selected = subscriptions.find(({ id }) => id === selection.id);
    const beside = subscriptions.filter((other) => other.stream === stream && other.peer === selected?.peer);
    const alongside = route.flows.length === 0 ? beside.map(({ id }) => id) : [];
    return along(stream, route.flows, [selection.id, ...route.sharers, ...alongside]);
  }
  if (selection?.kind !== 'stream' || !flows) return undefined;
  const isOfStream = ({ stream }: { stream: string }): boolean => stream === selection.id;
  const readers = subscriptions.filter(isOfStream).map(({ id }) => id);
  return along(selection.id, flows.filter(isOfStream), readers);
}
