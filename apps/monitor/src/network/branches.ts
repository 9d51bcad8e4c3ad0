import type { PluginAnswer } from '../api/types.js';
import { linkName } from '../hub/history.js';
import type { Hub } from '../hub/hub.js';
import type { SelectionKind } from '../navigation/selection.js';
import { clip, formatByteRate, formatCount, formatShare, labelOf, pluginLabel } from '../ui/format.js';
import { loadOfPeer } from './loads.js';

export interface Leaf {
  readonly id: string;
  readonly text: string;
  /** Shown after the text, as far as there is room. */
  readonly more?: string;
  readonly note?: string;
  readonly badge?: string;
}

export interface Branch {
  readonly kind: SelectionKind;
  readonly title: string;
  /** How many there are, where that may be more than the overview lists. */
  readonly count?: number;
  readonly leaves: readonly Leaf[];
}

/** Lists everything in the hub for the tree, with a branch for each kind of thing. */
export function branchesOf(hub: Hub, plugins: readonly PluginAnswer[]): Branch[] {
  const { peers, links, streams, subscriptions, rejections, counts } = hub.overview;
  const rates = hub.history.at(-1)?.items;
  return [
    {
      kind: 'stream',
      title: 'Streams',
      leaves: streams.map(({ name, ended }) => ({
        id: name,
        text: name,
        ...(ended ? { badge: 'ended' } : { note: `${formatCount(rates?.get(name) ?? 0)}/s` }),
      })),
    },
    {
      kind: 'subscription',
      title: 'Subscriptions',
      count: counts.installed,
      leaves: subscriptions.map((entry) => ({
        id: entry.id,
        text: labelOf(entry),
        more: entry.summary,
        badge: entry.state !== 'running' ? entry.state : entry.reused ? 'reused' : undefined,
      })),
    },
    {
      kind: 'rejection',
      title: 'Rejected queries',
      count: counts.rejected,
      leaves: rejections.map(({ number, peer, query }) => ({
        id: String(number),
        text: peer === undefined ? `✕ ${number}` : `✕ at ${peer}`,
        more: clip(query.trim(), 100),
      })),
    },
    {
      kind: 'peer',
      title: 'Peers',
      leaves: peers.map((peer) => ({
        id: peer.id,
        text: `Peer ${peer.id}`,
        ...(peer.state === 'up'
          ? { note: formatShare(loadOfPeer(peer, hub, 'metered').share) }
          : { badge: peer.state }),
      })),
    },
    {
      kind: 'link',
      title: 'Links',
      leaves: links.map((link) => ({
        id: linkName(link),
        text: linkName(link),
        note: link.measured.bytes > 0 ? formatByteRate(link.measured.bytes) : 'idle',
      })),
    },
    {
      kind: 'plugin',
      title: 'Plugins',
      leaves: plugins.map((plugin) => ({ id: pluginLabel(plugin), text: plugin.name, note: plugin.version })),
    },
  ];
}
