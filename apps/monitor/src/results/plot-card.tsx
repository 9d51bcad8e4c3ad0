import { useState, type ReactNode } from 'react';
import { Card, Choice, Empty } from '../ui/parts.js';
import { findCoordinates, pathsOf, type Row } from './rows.js';
import { SeriesPlot } from './series-plot.js';
import { SkyPlot } from './sky-plot.js';

/** The newest rows say which columns there are. */
const SAMPLED_ROWS = 50;
const PLOT_OPTIONS = [
  ['sky', 'Sky'],
  ['series', 'Time series'],
] as const;

export function PlotCard({ id, rows }: { readonly id: string; readonly rows: readonly Row[] }): ReactNode {
  const [plot, setPlot] = useState<'sky' | 'series'>('sky');
  const sample = rows.slice(-SAMPLED_ROWS);
  const paths = pathsOf(sample).filter((path) => sample.some((row) => Number.isFinite(row.numberAt(path))));
  const coordinates = findCoordinates(paths);
  const tools = coordinates && <Choice label="Show" value={plot} options={PLOT_OPTIONS} onChange={setPlot} />;
  return (
    <Card title="Plot" className="plot-card" tools={tools}>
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
