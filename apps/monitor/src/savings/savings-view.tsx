import type { ReactNode } from 'react';
import type { ListedLink } from '../api/types.js';
import { linkName, sumOf, type LoadSample } from '../hub/history.js';
import { useHub } from '../hub/hub.js';
import { hrefTo } from '../navigation/selection.js';
import { formatByteRate, formatShare } from '../ui/format.js';
import { LineChart, type Series } from '../ui/line-chart.js';
import { Card, Empty, Table } from '../ui/parts.js';
import { canCompare, Headline, MEASURES, type Measure } from './headline.js';

const LINKS_MAX = 20;

interface BarProps {
  readonly kind: 'planned' | 'conventional';
  readonly share: number;
  readonly children: ReactNode;
}

function Bar({ kind, share, children }: BarProps): ReactNode {
  return (
    <div className="bar">
      <span>{children}</span>
      <div className={kind} style={{ width: `${100 * share}%` }} />
    </div>
  );
}

function Comparison({ measure, children }: { readonly measure: Measure; readonly children: ReactNode }): ReactNode {
  const { overview, history } = useHub();
  const { name, format } = MEASURES[measure];
  const planned = overview.savings.planned[measure];
  const conventional = overview.savings.conventional[measure];
  const most = Math.max(planned, conventional) || 1;
  const seriesOf = (title: string, valueAt: (sample: LoadSample) => number): Series => ({
    name: title,
    points: history.map((sample) => [sample.ms, valueAt(sample)]),
  });
  const series = [
    seriesOf('As planned (estimate)', ({ savings }) => savings.planned[measure]),
    seriesOf('Conventional (estimate)', ({ savings }) => savings.conventional[measure]),
    ...(measure === 'bytes' ? [seriesOf('As metered', ({ bytes }) => sumOf(bytes))] : []),
  ];
  return (
    <Card title={name}>
      <Bar kind="conventional" share={conventional / most}>
        Conventional <strong>{format(conventional)}</strong>
      </Bar>
      <Bar kind="planned" share={planned / most}>
        As planned <strong>{format(planned)}</strong>
      </Bar>
      <LineChart label={`${name} over time`} series={series} formatAmount={format} />
      <p className="muted">{children}</p>
    </Card>
  );
}

function BusiestLinks(): ReactNode {
  const weightOf = ({ conventionalBytes, measured }: ListedLink): number => Math.max(conventionalBytes, measured.bytes);
  const links = useHub()
    .overview.links.filter((link) => weightOf(link) > 0)
    .sort((a, b) => weightOf(b) - weightOf(a));
  const barOf = (kind: BarProps['kind'], bytes: number, { bandwidth }: ListedLink): ReactNode => (
    <Bar kind={kind} share={bytes / weightOf(links[0])}>
      {formatByteRate(bytes)}
      {bandwidth !== null && <span className="muted"> ({formatShare(bytes / bandwidth)} full)</span>}
    </Bar>
  );
  return (
    <Card title="The busiest links">
      <Table
        label="Links"
        entries={links.slice(0, LINKS_MAX)}
        columns={{
          Link: (link) => <a href={hrefTo('link', linkName(link))}>{linkName(link)}</a>,
          'Conventional (estimate)': (link) => barOf('conventional', link.conventionalBytes, link),
          'As metered': (link) => barOf('planned', link.measured.bytes, link),
        }}
      />
    </Card>
  );
}

export function SavingsView(): ReactNode {
  const { overview } = useHub();
  return (
    <div className="page">
      <Headline />
      {canCompare(overview) ? (
        <>
          <div className="pair">
            <Comparison measure="bytes">
              The conventional strategy sends a whole copy of the stream to each subscriber, by the shortest way. This
              hub sends only what the queries need, and sends it once.
            </Comparison>
            <Comparison measure="cores">
              Both figures are the planner's, from fixed times for each row and test. They compare plans, and leave out
              the cost of each commit, so the metered work is higher.
            </Comparison>
          </div>
          <BusiestLinks />
        </>
      ) : (
        <Card title="Savings">
          <Empty title="There is nothing to compare yet">
            {overview.links.length === 0
              ? 'This hub has no links. All queries on a stream share one pass where it enters, whatever their strategy.'
              : "Savings show while a stream flows to a subscriber on another peer than the stream's own."}
          </Empty>
        </Card>
      )}
    </div>
  );
}
