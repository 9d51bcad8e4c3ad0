import { useState, type ReactNode } from 'react';
import { Choice } from '../ui/choice.js';
import { LineChart } from '../ui/line-chart.js';
import { findCoordinates, lastStepOf, type ResultRow } from './rows.js';

const TIME_NAME = /time|mjd|^(?:jd|t|start|from|end|to)$/i;
const BY_NUMBER = '';

interface Props {
  readonly rows: readonly ResultRow[];
  /** The paths that hold numbers. There is at least one. */
  readonly paths: readonly string[];
}

function defaultsOf(paths: readonly string[]): { x: string; y: string } {
  const isTime = (path: string): boolean => TIME_NAME.test(lastStepOf(path));
  const coordinates: readonly string[] = findCoordinates(paths) ?? [];
  const y = paths.findLast((path) => !isTime(path) && !coordinates.includes(path)) ?? paths[0];
  return { x: paths.find((path) => isTime(path) && path !== y) ?? BY_NUMBER, y };
}

export function SeriesPlot({ rows, paths }: Props): ReactNode {
  const defaults = defaultsOf(paths);
  const [x = defaults.x, setX] = useState<string>();
  const [y = defaults.y, setY] = useState<string>();
  const points = rows
    .map((row) => [x === BY_NUMBER ? row.number : row.numberAt(x), row.numberAt(y)] as const)
    .filter((point) => point.every(Number.isFinite))
    .sort(([a], [b]) => a - b);
  const options = paths.map((path) => [path, path] as const);
  const xTitle = x === BY_NUMBER ? 'result number' : x;
  return (
    <>
      <LineChart label={`${y} against ${xTitle}`} xTitle={xTitle} series={[{ name: y, points }]} />
      <div className="row">
        <Choice label="Value" value={y} options={options} onChange={setY} />
        <Choice label="Against" value={x} options={[[BY_NUMBER, 'result number'], ...options]} onChange={setX} />
      </div>
    </>
  );
}
