import type { ReactNode } from 'react';
import type { ListedPeer } from '../api/types.js';
import { select } from '../navigation/selection.js';
import { clip, formatCores, formatShare } from '../ui/format.js';
import type { Point } from './layouts.js';
import { levelOf, type Load } from './loads.js';
import type { Tag } from './tags.js';

/** Tags are set in a fixed-width font, so their widths need no measuring. */
const TAG = { height: 17, gap: 3, character: 6.7, padding: 10 };
const PEER_CHARACTERS_MAX = 12;

interface PeerProps {
  readonly peer: ListedPeer;
  readonly place: Point;
  readonly radius: number;
  readonly load: Required<Load>;
  readonly isRoomy: boolean;
  readonly isSelected: boolean;
  readonly isDimmed: boolean;
}

export function GraphPeer({ peer, place, radius, load, isRoomy, isSelected, isDimmed }: PeerProps): ReactNode {
  const name = clip(peer.id, PEER_CHARACTERS_MAX);
  const level = levelOf(load);
  const note = peer.state !== 'up' ? peer.state : isRoomy || level !== 'low' ? formatShare(load.share) : undefined;
  const half = Math.max(radius, 4.2 * Math.max(name.length, (note?.length ?? 0) * 0.75) + 7);
  const outline = { x: -half, y: -radius, width: 2 * half, height: 2 * radius, rx: radius };
  return (
    <g
      className={`peer ${peer.state === 'lost' ? 'lost' : level}${isDimmed ? ' dimmed' : ''}`}
      data-peer={peer.id}
      transform={`translate(${place.x} ${place.y})`}
      onClick={() => select({ kind: 'peer', id: peer.id })}
    >
      <title>{`Peer ${peer.id}, ${peer.state}: ${formatCores(load.amount)}`}</title>
      {isSelected && <rect className="halo lit" strokeWidth="14" {...outline} />}
      <rect className="body" {...outline} />
      <text className="name" y={note ? -4 : 0} dy="0.34em">
        {name}
      </text>
      <text className="note" y={isRoomy ? 13 : 10}>
        {note}
      </text>
    </g>
  );
}

interface TagsProps {
  readonly rows: readonly (readonly Tag[])[];
  readonly place: Point;
  readonly radius: number;
  /** In a crowded graph, only the diagonals between peers have room. */
  readonly side: 'above' | 'below' | 'diagonal';
  /** The width of the graph, which the tags stay within. */
  readonly width: number;
}

export function PeerTags({ rows, place, radius, side, width }: TagsProps): ReactNode {
  return rows.flatMap((row, line) => {
    const distance = radius + TAG.gap + TAG.height / 2 + line * (TAG.height + TAG.gap);
    const dy = { above: -distance, below: distance, diagonal: line * TAG.height - radius }[side];
    const widths = row.map(({ text }) => text.length * TAG.character + TAG.padding);
    const total = widths.reduce((sum, next) => sum + next + TAG.gap, -TAG.gap);
    const left = Math.max(2, Math.min(width - total - 2, place.x + (side === 'diagonal' ? radius : -total / 2)));
    return row.map((tag, i) => {
      const x = widths.slice(0, i).reduce((sum, next) => sum + next + TAG.gap, left);
      const marks = [tag.isSelected && 'selected', tag.isDimmed && 'dimmed', tag.isFailing && 'troubled'];
      return (
        <g
          key={`${line} ${i}`}
          className={['tag', tag.kind, ...marks].filter(Boolean).join(' ')}
          transform={`translate(${x} ${place.y + dy})`}
          onClick={() => select(tag.target)}
        >
          <title>{tag.hint}</title>
          <rect y={-TAG.height / 2} width={widths[i]} height={TAG.height} rx={tag.kind === 'subscription' ? 8 : 3} />
          <text x={widths[i] / 2} dy="0.34em">
            {tag.text}
          </text>
        </g>
      );
    });
  });
}
