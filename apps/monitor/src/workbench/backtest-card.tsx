import { useMemo, useState, type ReactNode } from 'react';
import { api, ask, json } from '../api/client.js';
import type { BacktestAnswer } from '../api/types.js';
import { useAction } from '../api/use-action.js';
import { ResultTable } from '../results/result-table.js';
import { ResultRow } from '../results/rows.js';
import { Choice } from '../ui/choice.js';
import { formatCount } from '../ui/format.js';
import { Card, Figure, ProblemNotice, Warnings } from '../ui/parts.js';

const SAMPLE = 100;
/** This option leaves the number of items to the hub, which reads all of them for an aggregate or a join. */
const AUTOMATIC = 'automatic';
const ITEM_OPTIONS = [
  [AUTOMATIC, 'Automatic'] as const,
  ...[1000, 10_000, 100_000, 1_000_000].map((items) => [String(items), formatCount(items)] as const),
];

type BacktestOfQuery = BacktestAnswer & { readonly query: string };

function BacktestReport({ backtest }: { readonly backtest: BacktestOfQuery }): ReactNode {
  const { query, stream, seen, emitted, passRate, rejected, warnings, sample } = backtest;
  const rows = useMemo(() => sample.map((text, i) => new ResultRow(i + 1, text)), [sample]);
  return (
    <>
      <div className="figures">
        <Figure name="Seen" value={formatCount(seen)} />
        <Figure name="Passed" value={formatCount(emitted)} />
        <Figure name="Pass rate" value={passRate === null ? '–' : `${formatCount(100 * passRate)}%`} />
        <Figure name="Rejected" value={formatCount(rejected)} />
      </div>
      <Warnings warnings={warnings} />
      {rows.length > 0 && <ResultTable label="Sample" rows={rows} subject={{ query }} stream={stream} />}
    </>
  );
}

export function BacktestCard({ query }: { readonly query: string }): ReactNode {
  const [items, setItems] = useState<string>(AUTOMATIC);
  const { answer, problem, isBusy, run } = useAction<BacktestOfQuery>();
  const body = { query, items: items === AUTOMATIC ? undefined : Number(items), sample: SAMPLE };
  const start = (): void =>
    run(async () => ({ ...(await ask<BacktestAnswer>(api`backtest`, json('POST', body))), query }));
  const tools = (
    <>
      <Choice label="Newest items" value={items} options={ITEM_OPTIONS} onChange={setItems} />
      <button onClick={start} disabled={query.trim() === ''} aria-busy={isBusy}>
        Run backtest
      </button>
    </>
  );
  return (
    <Card title="Backtest" tools={tools}>
      <ProblemNotice problem={problem} />
      {answer && answer.query !== query && <p className="notice warn">The query has changed since this ran.</p>}
      {answer ? (
        <BacktestReport backtest={answer} />
      ) : (
        <p className="muted">Runs the query over stored items, without subscribing, and shows how many would pass.</p>
      )}
    </Card>
  );
}
