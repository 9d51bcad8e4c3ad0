import type { ReactNode } from 'react';
import { select } from '../navigation/selection.js';
import { formatByteRate, formatShare } from '../ui/format.js';
import type { Point } from './layouts.js';
import { levelOf, type Load } from './loads.js';

/** Labels are set in a fixed-width font, so their widths need no measuring. */
const LABEL = { character: 6.1, line: 12, padding: 6 };

/** One direction of a link, as the graph draws it. */
export interface DrawnLink {
  readonly name: string;
  readonly from: Point;
  readonly to: Point;
  readonly load: Load;
  readonly width: number;
  readonly isSelected: boolean;
  readonly isDimmed: boolean;
  /** On the highlighted route, how many other subscriptions share the link. It is absent elsewhere. */
  readonly sharedWith?: number;
}

/** Returns the point that is `share` of the way along a link, and `offset` pixels to its right. */
function beside({ from, to }: DrawnLink, share: number, offset: number): Point {
  const dx = to.x - from.x;
  const dy = to.y - from.y;
  const length = Math.hypot(dx, dy) || 1;
  return { x: from.x + share * dx - (offset * dy) / length, y: from.y + share * dy + (offset * dx) / length };
}

/** Draws one direction of a link. Each keeps to its right, so that both directions can be seen. */
export function GraphLink({ arc }: { readonly arc: DrawnLink }): ReactNode {
  const { name, from, to, load, width, isSelected, isDimmed, sharedWith } = arc;
  const isBusy = load.amount > 0;
  const [start, tip, end] = [0, 0.78, 1].map((share) => beside(arc, share, width / 2 + 1));
  const d = `M${start.x} ${start.y}L${end.x} ${end.y}`;
  const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  const size = 4 + width * 0.6;
  return (
    <g
      className={`link ${isBusy ? levelOf(load) : 'idle'}${isDimmed ? ' dimmed' : ''}`}
      data-link={name}
      data-lit={sharedWith !== undefined || undefined}
      onClick={() => select({ kind: 'link', id: name })}
    >
      <title>{`${name}: ${formatByteRate(load.amount)}`}</title>
      <path className={isSelected || sharedWith !== undefined ? 'halo lit' : 'halo'} d={d} strokeWidth={width + 9} />
      <path className="line" d={d} strokeWidth={width} />
      {isBusy && <path className="pulse" d={d} strokeWidth={width + 2.5} />}
      {isBusy && (
        <path
          className="arrow"
          d={`M${size} 0L${-size} ${size}V${-size}z`}
          transform={`translate(${tip.x} ${tip.y}) rotate(${degrees})`}
        />
      )}
    </g>
  );
}

/** Shows a link's load in figures. In a crowded graph, only the links that need attention have a label. */
export function LinkLabel({ arc, isRoomy }: { readonly arc: DrawnLink; readonly isRoomy: boolean }): ReactNode {
  const { load, width, isDimmed, isSelected, sharedWith = 0 } = arc;
  const isStrained = ['medium', 'high'].includes(levelOf(load));
  if (isDimmed || !(isSelected || sharedWith > 0 || isStrained || (isRoomy && load.amount > 0))) return undefined;
  const share = load.share === undefined ? undefined : formatShare(load.share);
  const rate = formatByteRate(load.amount);
  const sharing = sharedWith > 0 && (isRoomy ? `shared with ${sharedWith}` : `+${sharedWith}`);
  const figures = isRoomy && share ? `${rate} ${share}` : (share ?? (!sharing && rate));
  const lines = [figures, sharing].filter((line) => line !== false);
  const { x, y } = beside(arc, 0.48, width / 2 + 1);
  const box = {
    width: LABEL.character * Math.max(...lines.map(({ length }) => length)) + LABEL.padding,
    height: LABEL.line * lines.length + 2,
  };
  return (
    <g className="link-label" transform={`translate(${x} ${y - box.height / 2})`}>
      <rect x={-box.width / 2} {...box} rx="4" />
      {lines.map((line, i) => (
        <text key={i} y={LABEL.line * (i + 1) - 2}>
          {line}
        </text>
      ))}
    </g>
  );
}
