import type { ReactNode } from 'react';
import type { FlowAnswer, ListedSubscription } from '../../api/types.js';
import { linkName } from '../../hub/history.js';
import { hrefTo } from '../../navigation/selection.js';
import { clip, formatCount, formatTraffic, labelOf } from '../../ui/format.js';

const LISTED_MAX = 30;
const CONTENT_CHARACTERS_MAX = 300;

interface Props<Item> {
  readonly title: string;
  readonly entries: readonly Item[];
}

/** A list under a heading. It shows nothing, not even the heading, if there are no entries. */
export function Listing<Item>(props: Props<Item> & { readonly show: (entry: Item) => ReactNode }): ReactNode {
  const { title, entries, show } = props;
  if (entries.length === 0) return undefined;
  return (
    <>
      <h3>{title}</h3>
      <ul className="listing" aria-label={title}>
        {entries.slice(0, LISTED_MAX).map((entry, i) => (
          <li key={i}>{show(entry)}</li>
        ))}
        {entries.length > LISTED_MAX && <li className="muted">and {formatCount(entries.length - LISTED_MAX)} more</li>}
      </ul>
    </>
  );
}

export function Subscriptions(props: Props<ListedSubscription>): ReactNode {
  const show = (summary: ListedSubscription): ReactNode => (
    <>
      <a href={hrefTo('subscription', summary.id)}>{labelOf(summary)}</a>{' '}
      <span className="muted">at peer {summary.peer}</span>
    </>
  );
  return <Listing {...props} show={show} />;
}

export function Flows(props: Props<FlowAnswer>): ReactNode {
  const show = (flow: FlowAnswer): ReactNode => (
    <>
      <strong>{flow.operator}</strong> {flow.stream}, {flow.from === flow.to ? 'here' : linkName(flow)}
      <div className="muted">{formatTraffic(flow.measured)}</div>
      <code>{clip(flow.content, CONTENT_CHARACTERS_MAX)}</code>
    </>
  );
  return <Listing {...props} show={show} />;
}
