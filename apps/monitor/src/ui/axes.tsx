import type { ScaleLinear } from 'd3-scale';
import type { ReactNode } from 'react';

export type Scale = ScaleLinear<number, number>;

export interface Axis {
  readonly scale: Scale;
  readonly ticks: readonly number[];
  readonly format: (value: number) => string;
  readonly title?: string;
}

/** The grid and the labels around the scales' ranges. */
export function Axes({ x, y }: { readonly x: Axis; readonly y: Axis }): ReactNode {
  const [left, right] = x.scale.range().toSorted((a, b) => a - b);
  const [top, bottom] = y.scale.range().toSorted((a, b) => a - b);
  return (
    <g className="axes">
      {x.ticks.map((tick) => (
        <g key={tick} transform={`translate(${x.scale(tick)})`} className="x">
          <line y1={top} y2={bottom} />
          <text y={bottom + 15} textAnchor="middle">
            {x.format(tick)}
          </text>
        </g>
      ))}
      {y.ticks.map((tick) => (
        <g key={tick} transform={`translate(0 ${y.scale(tick)})`}>
          <line x1={left} x2={right} />
          <text x={left - 6} dy="0.32em" textAnchor="end">
            {y.format(tick)}
          </text>
        </g>
      ))}
      <text x={(left + right) / 2} y={bottom + 32} textAnchor="middle">
        {x.title}
      </text>
      <text transform={`translate(11 ${(top + bottom) / 2}) rotate(-90)`} textAnchor="middle">
        {y.title}
      </text>
    </g>
  );
}
