import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { ExplanationAnswer, SubscriptionAnswer } from '../../api/types.js';
import { useHub } from '../../hub/hub.js';
import { useResource } from '../../hub/use-resource.js';
import { hrefOf } from '../../navigation/route.js';
import { SubscriptionActions, SubscriptionFacts } from '../../results/subscription-status.js';
import { Code, Pending } from '../../ui/parts.js';
import { PlanPicture } from '../../workbench/plan-picture.js';
import { Subscriptions } from './lists.js';

interface Props {
  readonly id: string;
  readonly explanation?: ExplanationAnswer;
}

export function SubscriptionDetails({ id, explanation }: Props): ReactNode {
  const { subscriptions } = useHub().overview;
  const { answer: subscription, problem, renew } = useResource<SubscriptionAnswer>(api`subscriptions/${id}`);
  if (!subscription) return <Pending problem={problem} />;
  const sharers = new Set(explanation?.route.sharers);
  return (
    <>
      <SubscriptionActions subscription={subscription} onChange={renew}>
        <a className="button primary" href={hrefOf('results', id)}>
          See results
        </a>
      </SubscriptionActions>
      <SubscriptionFacts subscription={subscription} />
      <Subscriptions title="Shares flows with" entries={subscriptions.filter(({ id }) => sharers.has(id))} />
      <h3>Query</h3>
      <Code text={subscription.query.trim()} />
      <h3>Plan</h3>
      {explanation && <PlanPicture explanation={explanation} isRunning />}
    </>
  );
}
