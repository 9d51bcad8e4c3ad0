import type { ReactNode } from 'react';
import type { ExplanationAnswer } from '../api/types.js';
import { linkName } from '../hub/history.js';
import { useHub } from '../hub/hub.js';
import { clip, counted, formatByteRate, formatTraffic } from '../ui/format.js';
import { Badge } from '../ui/parts.js';

const TEXT_CHARACTERS_MAX = 400;
const OPERATOR_NAMES = new Map([
  ['scan', 'read'],
  ['descend', 'step down'],
  ['construct', 'build the result'],
  ['apply', 'plugin'],
]);

interface Props {
  readonly explanation: ExplanationAnswer;
  /** Whether the query runs as a subscription, so that its flows have metered rates. */
  readonly isRunning?: boolean;
}

function Route({ explanation: { stream, route, peers, sharedWith }, isRunning }: Props): ReactNode {
  const entry = useHub().overview.streams.find(({ name }) => name === stream)?.peer;
  const first = route.flows.at(0)?.from ?? entry;
  const last = route.flows.at(-1)?.to ?? peers.join(', ');
  const flows = [...route.within.map((flow) => ({ ...flow, origin: 'picked from', sharedWith: 0 })), ...route.flows];
  return (
    <ol className="picture" aria-label="Route">
      <li className="source">
        <strong>✦ {stream}</strong> {first !== undefined && `enters at peer ${first}`}
      </li>
      {flows.map((flow) => (
        <li key={flow.id} className={flow.origin === 'new' ? 'flow' : 'flow shared'}>
          <strong>{flow.from === flow.to ? `at ${flow.from}` : linkName(flow)}</strong> {flow.operator}{' '}
          <Badge word={flow.origin} />
          <code title={flow.content}>{clip(flow.content, TEXT_CHARACTERS_MAX)}</code>
          <small>
            {isRunning ? formatTraffic(flow.measured) : `about ${formatTraffic(flow.estimated)}`}
            {flow.sharedWith > 0 && `; shared with ${flow.sharedWith}`}
          </small>
        </li>
      ))}
      <li className="sink">
        <strong>Results</strong> {last === '' ? 'wait for a peer' : `at peer ${last}`}
        {sharedWith > 0 && <small>in one pass with {counted(sharedWith, 'other subscription')}</small>}
      </li>
    </ol>
  );
}

/** Shows the route from the stream to the subscriber, the query's operators, and the routes that were not chosen. */
export function PlanPicture(props: Props): ReactNode {
  const { plan, route } = props.explanation;
  return (
    <div className="plan">
      <div>
        <h4>Route</h4>
        <Route {...props} />
      </div>
      <div>
        <h4>Operators</h4>
        <ol className="picture" aria-label="Operators">
          {plan.map((line, i) => {
            const [kind, ...words] = line.split(' ');
            return (
              <li key={i}>
                <strong>{OPERATOR_NAMES.get(kind) ?? kind}</strong>
                <code>{clip(words.join(' '), TEXT_CHARACTERS_MAX)}</code>
              </li>
            );
          })}
        </ol>
      </div>
      {route.alternatives.length > 0 && (
        <div className="choices">
          <h4>Choices, by what they add</h4>
          <ul className="listing" aria-label="Choices">
            <li>
              <strong>{formatByteRate(route.cost)}</strong> {route.choice} <Badge word="chosen" />
            </li>
            {route.alternatives.map(({ cost, description, obstacle }, i) => (
              <li key={i} className="muted">
                <strong>{formatByteRate(cost)}</strong> {description}
                {obstacle && `; but ${obstacle}`}
              </li>
            ))}
          </ul>
        </div>
      )}
    </div>
  );
}
