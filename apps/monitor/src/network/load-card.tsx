import type { ReactNode } from 'react';
import { historyCsv, linkName, sumOf, type LoadSample } from '../hub/history.js';
import { useHub } from '../hub/hub.js';
import { useSelection } from '../navigation/selection.js';
import { download } from '../ui/download.js';
import { formatByteRate, formatCores, formatCount } from '../ui/format.js';
import { LineChart } from '../ui/line-chart.js';
import { Card } from '../ui/parts.js';

interface Quantity {
  readonly format: (value: number) => string;
  /** Each series' name, and how to get its value from a sample. */
  readonly values: readonly (readonly [string, (sample: LoadSample) => number | undefined])[];
}

/** The load of what is selected, or of the whole hub, since the page was opened. */
export function LoadCard(): ReactNode {
  const { history, overview } = useHub();
  const selection = useSelection();
  const { kind, id = '' } = selection ?? {};
  const link = overview.links.find((other) => kind === 'link' && linkName(other) === id);
  const directions = link ? [id, linkName({ from: link.to, to: link.from })] : [];
  const traffic: Quantity = {
    format: formatByteRate,
    values: link
      ? directions.map((name) => [name, ({ bytes }) => bytes.get(name)])
      : [['Traffic on all links', ({ bytes }) => sumOf(bytes)]],
  };
  const items: Quantity = {
    format: (rate) => `${formatCount(rate)}/s`,
    values: [
      kind === 'stream'
        ? [`Items of ${id}`, (sample) => sample.items.get(id)]
        : ['Items of all streams', (sample) => sumOf(sample.items)],
    ],
  };
  const work: Quantity = {
    format: formatCores,
    values: [
      kind === 'peer'
        ? [`Work of peer ${id}`, ({ cores }) => cores.get(id)]
        : ['Work of all peers', ({ cores }) => sumOf(cores)],
    ],
  };
  const save = (): void => download('load.csv', historyCsv(history, overview));
  return (
    <Card title="Load over time" className="load-card" tools={<button onClick={save}>Export CSV</button>}>
      <div className="pair">
        {[kind === 'stream' || overview.links.length === 0 ? items : traffic, work].map(({ format, values }, i) => (
          <LineChart
            key={i}
            label={`${values[0][0]}, over time`}
            formatAmount={format}
            series={values.map(([name, valueAt]) => ({
              name,
              // The first sample has no rates, since those need an earlier one.
              points: history.slice(1).map((sample) => [sample.ms, valueAt(sample) ?? 0]),
            }))}
          />
        ))}
      </div>
    </Card>
  );
}
