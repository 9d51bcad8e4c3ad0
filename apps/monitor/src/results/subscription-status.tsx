import type { ReactNode } from 'react';
import { api, send } from '../api/client.js';
import type { Subscription } from '../api/types.js';
import { useAction } from '../api/use-action.js';
import { keepDraft } from '../hub/draft.js';
import { hrefOf } from '../route.js';
import { counted, formatBytes, formatCount, formatTime } from '../ui/format.js';
import { Badge, Facts, Trouble, Warnings } from '../ui/parts.js';

export function SubscriptionFacts({ subscription }: { readonly subscription: Subscription }): ReactNode {
  const { id, state, reason, reused, seen, emitted, rejected, lag, lastResultAt, deliveries, warnings } = subscription;
  const { slowed, usage } = subscription;
  const reasons = [reason, slowed].filter((own) => own !== undefined);
  const troubles = deliveries.flatMap((own) => [
    ...(own.reason ? [`Its ${own.type} delivery ${own.stopped ? 'has stopped' : 'waits'}: ${own.reason}`] : []),
    ...(own.setAside > 0
      ? [
          `Its ${own.type} delivery has set ${counted(own.setAside, 'result')} aside. See "starglobe delivery set-aside ${id} ${own.number}".`,
        ]
      : []),
  ]);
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
          Delivered: deliveries.map((own) => `${formatCount(own.delivered)} by ${own.type}`).join(', ') || undefined,
          Id: <code>{id}</code>,
        }}
      />
      <Warnings warnings={[...reasons, ...troubles, ...warnings]} />
    </>
  );
}

interface ActionsProps {
  readonly subscription: Subscription;
  readonly onChange: () => void;
  /** Shown before the buttons. */
  readonly children: ReactNode;
}

export function SubscriptionActions({
  subscription: { id, query, state },
  onChange,
  children,
}: ActionsProps): ReactNode {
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
      <Trouble problem={problem} />
    </>
  );
}
