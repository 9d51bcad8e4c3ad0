import type { ReactNode } from 'react';
import { useChoice } from '../ui/choice.js';
import { Card, Empty } from '../ui/parts.js';
import { findCoordinates, pathsOf, type ResultRow } from './rows.js';
import { SeriesPlot } from './series-plot.js';
import { SkyPlot } from './sky-plot.js';

/** The columns that can be plotted are found in this many of the newest rows. */
const SAMPLED_ROWS = 50;

export function PlotCard({ id, rows }: { readonly id: string; readonly rows: readonly ResultRow[] }): ReactNode {
  const [plot, plotChoice] = useChoice('Show', { sky: 'Sky', series: 'Time series' }, 'sky');
  const sample = rows.slice(-SAMPLED_ROWS);
  const paths = pathsOf(sample).filter((path) => sample.some((row) => Number.isFinite(row.numberAt(path))));
  const coordinates = findCoordinates(paths);
  return (
    <Card title="Plot" className="plot-card" tools={coordinates && plotChoice}>
      {paths.length === 0 ? (
        <Empty title="There is nothing to plot yet">
          Results with <code>ra</code> and <code>dec</code> show on the sky, and other numbers as a time series.
        </Empty>
      ) : coordinates && plot === 'sky' ? (
        <SkyPlot {...{ id, rows, coordinates }} />
      ) : (
        <SeriesPlot {...{ rows, paths }} />
      )}
    </Card>
  );
}
