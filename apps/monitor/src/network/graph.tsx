import { useMemo, type ReactNode } from 'react';
import type { OverviewAnswer } from '../api/types.js';
import { linkName } from '../hub/history.js';
import { useHub } from '../hub/hub.js';
import { isSelected, select, useSelection } from '../navigation/selection.js';
import { counted } from '../ui/format.js';
import type { Size } from '../ui/use-size.js';
import { GraphLink, LinkLabel, type DrawnLink } from './graph-link.js';
import { GraphPeer, PeerTags } from './graph-peer.js';
import type { Highlight } from './highlight.js';
import { layOut, type GraphLayout, type Point, type GraphShape } from './layouts.js';
import { loadOfLink, loadOfPeer, type LoadBasis } from './loads.js';
import { tagsOf } from './tags.js';

/** The pixels that each peer has to itself. Below `least` the graph scrolls, and from `roomy` it shows more detail. */
const CELL = { least: { width: 72, height: 42 }, roomy: 145 };
const FEW_PEERS = 12;
const ROOMY = { radius: 21, margin: { x: 80, y: 84 }, widthMax: 12 };
const CROWDED = { radius: 14, margin: { x: 48, y: 40 }, widthMax: 7 };

interface Props {
  readonly size: Size;
  readonly layout: GraphLayout;
  readonly basis: LoadBasis;
  readonly highlight?: Highlight;
}

function shapeOf({ peers, links, streams }: OverviewAnswer): GraphShape {
  const indexes = new Map(peers.map(({ id }, i) => [id, i]));
  const edges = links.flatMap(({ from, to }): GraphShape['edges'] => {
    const a = indexes.get(from);
    const b = indexes.get(to);
    return a === undefined || b === undefined ? [] : [[a, b]];
  });
  const sources = streams.flatMap(({ peer = '', producer }) => (producer ? [] : (indexes.get(peer) ?? [])));
  return { count: peers.length, edges, sources: [...new Set(sources)] };
}

export function Graph({ size, layout, basis, highlight }: Props): ReactNode {
  const hub = useHub();
  const selection = useSelection();
  const { overview } = hub;
  const { peers, links } = overview;
  // The shape is turned into text, so that `useMemo` sees the same value from one overview to the next.
  const shape = JSON.stringify(shapeOf(overview));
  const points = useMemo(() => layOut(layout, JSON.parse(shape) as GraphShape), [layout, shape]);

  const width = Math.max(size.width, CELL.least.width * Math.sqrt(peers.length));
  const height = Math.max(size.height, CELL.least.height * Math.sqrt(peers.length));
  const isRoomy = Math.sqrt((width * height) / peers.length) >= CELL.roomy;
  const { radius, margin, widthMax } = isRoomy ? ROOMY : CROWDED;
  const placeOf = ({ x, y }: Point): Point => ({
    x: Math.round(margin.x + x * (width - 2 * margin.x)),
    y: Math.round(margin.y + y * (height - 2 * margin.y)),
  });
  const places = new Map(peers.map(({ id }, i) => [id, placeOf(points[i])]));

  // Metered and conventional loads share one scale, so that switching between them shows the difference.
  const most = Math.max(1, ...links.map((link) => Math.max(link.measured.bytes, link.conventionalBytes)));
  const arcs = links
    .flatMap((link): DrawnLink | [] => {
      const name = linkName(link);
      const from = places.get(link.from);
      const to = places.get(link.to);
      const load = loadOfLink(link, basis);
      if (!from || !to) return [];
      const sharedWith = highlight?.links.get(name);
      const width = load.amount > 0 ? 2 + (widthMax - 2) * Math.sqrt(load.amount / most) : 1;
      const isDimmed = highlight !== undefined && sharedWith === undefined;
      return { name, from, to, load, width, sharedWith, isDimmed, isSelected: isSelected(selection, 'link', name) };
    })
    .sort((a, b) => Math.sign(a.load.amount) - Math.sign(b.load.amount));
  const sideOf = ({ y }: Point): 'above' | 'below' | 'diagonal' =>
    peers.length > FEW_PEERS && !isRoomy ? 'diagonal' : y < 0.45 * height ? 'above' : 'below';
  const tags = tagsOf({ overview, selection, highlight, isRoomy });

  return (
    <svg
      className={`graph ${isRoomy ? 'roomy' : 'crowded'}${hub.isPaused || basis !== 'metered' ? '' : ' moving'}`}
      width={width}
      height={height}
      role="img"
      aria-label={`${counted(peers.length, 'peer')} and ${counted(links.length, 'link')}. The tree lists them.`}
      onClick={({ target, currentTarget }) => target === currentTarget && select(undefined)}
    >
      {arcs.map((arc) => (
        <GraphLink key={arc.name} arc={arc} />
      ))}
      {peers.map((peer) => (
        <GraphPeer
          key={peer.id}
          {...{ peer, radius, isRoomy }}
          place={places.get(peer.id) as Point}
          load={loadOfPeer(peer, hub, basis)}
          isSelected={isSelected(selection, 'peer', peer.id)}
          isDimmed={highlight !== undefined && !highlight.peers.has(peer.id)}
        />
      ))}
      {[...places].map(([id, place]) => (
        <PeerTags key={id} {...{ place, radius, width }} rows={tags.get(id) ?? []} side={sideOf(place)} />
      ))}
      {arcs.map((arc) => (
        <LinkLabel key={arc.name} arc={arc} isRoomy={isRoomy} />
      ))}
    </svg>
  );
}
