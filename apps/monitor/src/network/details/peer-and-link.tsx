import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { FlowAnswer, ListedLink, NetworkAnswer, ListedPeer } from '../../api/types.js';
import { linkName } from '../../hub/history.js';
import { useHub } from '../../hub/hub.js';
import { useResource } from '../../hub/use-resource.js';
import { hrefTo } from '../../navigation/selection.js';
import {
  clip,
  counted,
  formatByteRate,
  formatBytes,
  formatCores,
  formatShare,
  formatTraffic,
} from '../../ui/format.js';
import { Badge, Facts } from '../../ui/parts.js';
import { loadOfLink, loadOfPeer } from '../loads.js';
import { Flows, Listing, Subscriptions } from './lists.js';

export function PeerDetails({
  peer,
  flows,
}: {
  readonly peer: ListedPeer;
  readonly flows: readonly FlowAnswer[];
}): ReactNode {
  const hub = useHub();
  const { streams, subscriptions, rejections } = hub.overview;
  const { pipelines = [] } = useResource<NetworkAnswer>(api`network`, 4).answer ?? {};
  const here = <Item extends { readonly peer?: string | null }>(entries: readonly Item[]): Item[] =>
    entries.filter((entry) => entry.peer === peer.id);
  const { amount, share } = loadOfPeer(peer, hub, 'metered');
  return (
    <>
      <Facts
        facts={{
          State: <Badge word={peer.state} />,
          Work: `${formatCores(amount)}, ${formatShare(share)} of ${peer.capacity === null ? 'a core' : 'its capacity'}`,
          Planned: formatCores(peer.estimatedLoad),
          Capacity: peer.capacity === null ? 'no limit' : formatCores(peer.capacity),
          'Its process': `${formatShare(peer.load)} busy`,
          Labels: peer.labels.join(', ') || undefined,
        }}
      />
      <Listing
        title="Streams that enter here"
        entries={here(streams)}
        show={({ name }) => <a href={hrefTo('stream', name)}>{name}</a>}
      />
      <Subscriptions title="Subscribers" entries={here(subscriptions)} />
      <Listing
        title="Rejected queries"
        entries={here(rejections)}
        show={({ number, query }) => <a href={hrefTo('rejection', String(number))}>{clip(query, 80)}</a>}
      />
      <Listing
        title="Pipelines"
        entries={here(pipelines)}
        show={({ stream, subscriptions, flows, lag }) =>
          `${stream}: ${counted(subscriptions, 'subscription')}, ${counted(flows, 'flow')}, ${counted(lag, 'item')} behind`
        }
      />
      <Flows title="Operators" entries={flows.filter(({ from }) => from === peer.id)} />
    </>
  );
}

export function LinkDetails({
  link,
  flows,
}: {
  readonly link: ListedLink;
  readonly flows: readonly FlowAnswer[];
}): ReactNode {
  const back = useHub().overview.links.find(({ from, to }) => from === link.to && to === link.from);
  const { share } = loadOfLink(link, 'metered');
  return (
    <>
      <Facts
        facts={{
          Traffic: formatTraffic(link.measured),
          Bandwidth: link.bandwidth === null ? 'no limit' : formatByteRate(link.bandwidth),
          Load: share === undefined ? undefined : formatShare(share),
          Planned: formatByteRate(link.estimatedBytes),
          Conventional: `${formatByteRate(link.conventionalBytes)} (estimate)`,
          'So far': `${counted(link.carried.items, 'item')}, ${formatBytes(link.carried.bytes)}`,
          'The other way': back && <a href={hrefTo('link', linkName(back))}>{formatTraffic(back.measured)}</a>,
        }}
      />
      <Flows title="Flows" entries={flows.filter((flow) => linkName(flow) === linkName(link))} />
    </>
  );
}
