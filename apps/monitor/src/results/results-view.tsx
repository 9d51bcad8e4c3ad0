import { useEffect, useMemo, type ReactNode } from 'react';
import { api } from '../api/client.js';
import type { SubscriptionAnswer } from '../api/types.js';
import { useHub } from '../hub/hub.js';
import { useResource } from '../hub/use-resource.js';
import { hrefOf, replaceRoute, useRoute } from '../navigation/route.js';
import { hrefTo } from '../navigation/selection.js';
import { Choice } from '../ui/choice.js';
import { labelOf } from '../ui/format.js';
import { Card, Code, Empty, Pending, ProblemNotice } from '../ui/parts.js';
import { DownloadCard } from './download-card.js';
import { PlotCard } from './plot-card.js';
import { ResultTable } from './result-table.js';
import { SubscriptionActions, SubscriptionFacts } from './subscription-status.js';
import { useResults } from './use-results.js';
import { WhyCard } from './why.js';

const TABLE_ROWS = 100;

function Picker({ id }: { readonly id: string }): ReactNode {
  const { subscriptions } = useHub().overview;
  const options = subscriptions.map((entry) => [entry.id, `${labelOf(entry)}: ${entry.summary}`] as const);
  return (
    <Choice
      label="Subscription"
      value={id}
      options={subscriptions.some((entry) => entry.id === id) ? options : [[id, id], ...options]}
      onChange={(other) => replaceRoute('results', other)}
    />
  );
}

function Results({ subscription }: { readonly subscription: SubscriptionAnswer }): ReactNode {
  const { id, query, stream, state, seen } = subscription;
  const { rows, problem } = useResults(id);
  const newest = useMemo(() => rows.slice(-TABLE_ROWS).reverse(), [rows]);
  const isSkipping = rows.length > 0 && newest[0].number - rows[0].number >= rows.length;
  const subject = { subscription: id };
  return (
    <>
      <div className="pair">
        <Card
          title="Newest results"
          className="table-card"
          tools={isSkipping && <small>Some were skipped, to keep up.</small>}
        >
          <ProblemNotice problem={problem} />
          {rows.length > 0 ? (
            <ResultTable label="Results" rows={newest} {...{ subject, stream }} />
          ) : (
            <Empty title={state === 'ended' ? 'No results' : 'Waiting for results'}>
              {seen === 0
                ? `It has not read an item of ${stream}. A subscription from the start also reads the stored ones.`
                : 'If you expected some, ask below why an item does not pass.'}
            </Empty>
          )}
        </Card>
        <PlotCard {...{ id, rows }} />
      </div>
      <div className="pair">
        <Card title="Query">
          <Code text={query.trim()} />
        </Card>
        <div className="stack">
          <DownloadCard id={id} />
          <WhyCard subject={subject} />
        </div>
      </div>
    </>
  );
}

export function ResultsView(): ReactNode {
  const first = useHub().overview.subscriptions.at(0)?.id;
  const [, routed] = useRoute();
  const id = routed ?? first;
  // With its id in the address, the view stays with a subscription when others come and go.
  useEffect(() => void (routed === undefined && id !== undefined && replaceRoute('results', id)), [routed, id]);
  const { answer: subscription, problem, renew } = useResource<SubscriptionAnswer>(id && api`subscriptions/${id}`, 1);
  if (id === undefined)
    return (
      <Card title="Results" className="page">
        <Empty title="The hub has no subscription yet">
          <a href={hrefOf('query')}>Write a query</a> and subscribe, and its results show here as they come.
        </Empty>
      </Card>
    );
  return (
    <div className="page">
      <section className="card status-card" aria-label="Status">
        <div className="row">
          <Picker id={id} />
          {subscription && (
            <SubscriptionActions subscription={subscription} onChange={renew}>
              <a className="button" href={hrefTo('subscription', id)}>
                See its path
              </a>
            </SubscriptionActions>
          )}
        </div>
        {subscription ? <SubscriptionFacts subscription={subscription} /> : <Pending problem={problem} />}
      </section>
      {subscription && <Results key={id} subscription={subscription} />}
    </div>
  );
}
