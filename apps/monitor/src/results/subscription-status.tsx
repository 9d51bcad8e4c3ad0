import type { ReactNode } from 'react';
import { api, send } from '../api/client.js';
import type { SubscriptionAnswer } from '../api/types.js';
import { useAction } from '../api/use-action.js';
import { keepDraft } from '../hub/draft.js';
import { hrefOf } from '../navigation/route.js';
import { counted, formatBytes, formatCount, formatTime } from '../ui/format.js';
import { Badge, Facts, ProblemNotice, Warnings } from '../ui/parts.js';

function warningsOf(
  { type, number, reason, stopped, setAside }: SubscriptionAnswer['deliveries'][number],
  id: string,
): string[] {
  const command = `starglobe delivery set-aside ${id} ${number}`;
  return [
    ...(reason ? [`Its ${type} delivery ${stopped ? 'has stopped' : 'waits'}: ${reason}`] : []),
    ...(setAside > 0 ? [`Its ${type} delivery has set ${counted(setAside, 'result')} aside. See "${command}".`] : []),
  ];
}

export function SubscriptionFacts({ subscription }: { readonly subscription: SubscriptionAnswer }): ReactNode {
  const { id, state, reason, reused, seen, emitted, rejected, lag, lastResultAt, deliveries, warnings } = subscription;
  const { slowed, usage } = subscription;
  const reasons = [reason, slowed].filter((text) => text !== undefined);
  const deliveryWarnings = deliveries.flatMap((delivery) => warningsOf(delivery, id));
  return (
    <>
      <Facts
        facts={{
          State: (
            <>
              <Badge word={state} /> {slowed !== undefined && <Badge word="slowed" />}{' '}
              {reused && <Badge word="reused" />}
            </>
          ),
          Owner: subscription.owner,
          Seen: formatCount(seen),
          Results: formatCount(emitted),
          Rejected: rejected > 0 ? formatCount(rejected) : undefined,
          Lag: counted(lag, 'item'),
          'Last result': lastResultAt && formatTime(lastResultAt),
          'Processor time': `${formatCount(usage.cpuSeconds)} s`,
          Memory: formatBytes(usage.memoryBytes),
          Stored: formatBytes(usage.resultBytes),
          Delivered:
            deliveries.map(({ delivered, type }) => `${formatCount(delivered)} by ${type}`).join(', ') || undefined,
          Id: <code>{id}</code>,
        }}
      />
      <Warnings warnings={[...reasons, ...deliveryWarnings, ...warnings]} />
    </>
  );
}

interface ActionsProps {
  readonly subscription: SubscriptionAnswer;
  readonly onChange: () => void;
  /** Further links, which are shown before the buttons. */
  readonly children: ReactNode;
}

export function SubscriptionActions({ subscription, onChange, children }: ActionsProps): ReactNode {
  const { id, query, state } = subscription;
  const { problem, isBusy, run } = useAction();
  const request = (method: string, path: string): void => run(() => send(path, { method }).then(onChange));
  const remove = (): void => {
    if (confirm('Remove this subscription, with its results?')) request('DELETE', api`subscriptions/${id}`);
  };
  const isStopped = state === 'paused' || state === 'failed';
  return (
    <>
      <div className="row" aria-busy={isBusy}>
        {children}
        <a className="button" href={hrefOf('query', id)} onClick={() => keepDraft(query)}>
          Edit
        </a>
        <button
          disabled={state === 'ended'}
          onClick={() => request('POST', api`subscriptions/${id}/${isStopped ? 'resume' : 'pause'}`)}
        >
          {isStopped ? 'Resume' : 'Pause'}
        </button>
        <button onClick={remove}>Remove</button>
      </div>
      <ProblemNotice problem={problem} />
    </>
  );
}
