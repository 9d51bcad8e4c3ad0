import { scaleLinear, scaleUtc } from 'd3-scale';
import type { ReactNode } from 'react';
import { Axes, type Axis } from './axes.js';
import { useSize, type Size } from './use-size.js';

const MARGIN = { left: 66, right: 24, top: 8, bottom: 20, title: 18 };
const TICK_PIXELS = { x: 110, y: 40 };
const MARKED_POINTS_MAX = 60;
const SPAN_MS_MIN = 30_000;

export interface Series {
  readonly name: string;
  readonly points: readonly (readonly [x: number, y: number])[];
}

interface Props {
  readonly label: string;
  readonly series: readonly Series[];
  /** Without a title, x is a time in milliseconds. */
  readonly xTitle?: string;
  /** Formats the values of y. It also marks them as amounts, whose axis starts at 0. */
  readonly formatAmount?: (value: number) => string;
}

function extentOf(values: readonly number[]): [number, number] {
  if (values.length === 0) return [0, 1];
  const least = Math.min(...values);
  const most = Math.max(...values);
  const room = least === most ? Math.abs(least) / 100 || 1 : 0;
  return [least - room, most + room];
}

function xAxisOf({ series, xTitle }: Props, { width }: Size): Axis {
  const values = series.flatMap(({ points }) => points.map(([x]) => x));
  const range = [MARGIN.left, width - MARGIN.right];
  const count = Math.max(2, (width - MARGIN.left) / TICK_PIXELS.x);
  if (xTitle !== undefined) {
    const scale = scaleLinear(extentOf(values), range);
    return { scale, ticks: scale.ticks(count), format: scale.tickFormat(count), title: xTitle };
  }
  const last = Math.max(0, ...values);
  const domain = [Math.min(last - SPAN_MS_MIN, ...values), last];
  const ticks = scaleUtc(domain, range).ticks(count).map(Number);
  return { scale: scaleLinear(domain, range), ticks, format: (ms) => new Date(ms).toISOString().slice(11, 19) };
}

function yAxisOf({ series, xTitle, formatAmount }: Props, { height }: Size): Axis {
  const values = series.flatMap(({ points }) => points.map(([, y]) => y));
  const count = Math.max(2, height / TICK_PIXELS.y);
  const bottom = height - MARGIN.bottom - (xTitle === undefined ? 0 : MARGIN.title);
  const domain = formatAmount ? [0, Math.max(0, ...values) || 1] : extentOf(values);
  const scale = scaleLinear(domain, [bottom, MARGIN.top]).nice(count);
  return { scale, ticks: scale.ticks(count), format: formatAmount ?? scale.tickFormat(count) };
}

function Lines({ size, ...props }: Props & { readonly size: Size }): ReactNode {
  const x = xAxisOf(props, size);
  const y = yAxisOf(props, size);
  return (
    <svg {...size} role="img" aria-label={props.label}>
      <Axes x={x} y={y} />
      {props.series.map(({ name, points }, i) => {
        const places = points.map((point) => `${x.scale(point[0]).toFixed(1)} ${y.scale(point[1]).toFixed(1)}`);
        const isMarked = props.xTitle !== undefined && points.length <= MARKED_POINTS_MAX;
        return (
          <g key={name} className={`series series-${i}`}>
            <path d={places.map((place, index) => (index === 0 ? 'M' : 'L') + place).join('')} />
            {isMarked && <path className="dots" d={places.map((place) => `M${place}h0`).join('')} />}
          </g>
        );
      })}
    </svg>
  );
}

/** Draws up to three series, which differ by their dashes as well as their colours. */
export function LineChart(props: Props): ReactNode {
  const [ref, size] = useSize();
  return (
    <div className="chart">
      <ul className="legend">
        {props.series.map(({ name }, i) => (
          <li key={name}>
            <svg width="22" height="8" className={`series series-${i}`} aria-hidden>
              <path d="M0 4h22" />
            </svg>
            {name}
          </li>
        ))}
      </ul>
      <div className="canvas" ref={ref}>
        {size && <Lines {...props} size={size} />}
      </div>
    </div>
  );
}
