import type { ReactNode } from 'react';
import type { ExplanationAnswer, FlowAnswer, PluginAnswer, ListedRejection } from '../../api/types.js';
import { linkName } from '../../hub/history.js';
import { useHub } from '../../hub/hub.js';
import { hrefOf } from '../../navigation/route.js';
import { select, useSelection } from '../../navigation/selection.js';
import { formatCount, formatTime, labelOf, pluginLabel } from '../../ui/format.js';
import { Code, Empty, Facts } from '../../ui/parts.js';
import { Introduction } from './introduction.js';
import { LinkDetails, PeerDetails } from './peer-and-link.js';
import { StreamDetails } from './stream.js';
import { SubscriptionDetails } from './subscription.js';

interface Props {
  readonly explanation?: ExplanationAnswer;
  readonly flows: readonly FlowAnswer[];
  readonly plugins: readonly PluginAnswer[];
}

function RejectionDetails({
  rejection: { reason, time, peer, query },
}: {
  readonly rejection: ListedRejection;
}): ReactNode {
  return (
    <>
      <p className="notice bad">{reason}</p>
      <Facts facts={{ When: formatTime(time), Peer: peer }} />
      <Code text={query.trim()} />
    </>
  );
}

function PluginDetails({ plugin }: { readonly plugin: PluginAnswer }): ReactNode {
  const operators = plugin.exports.map(({ name }) => `ext:${name}`).join(', ');
  return (
    <>
      <p>{plugin.description}</p>
      <Facts facts={{ Exports: operators, Subscriptions: formatCount(plugin.subscriptions) }} />
      <a href={hrefOf('library', 'plugins', pluginLabel(plugin))}>Its reference page and log</a>
    </>
  );
}

function useContent({ explanation, flows, plugins }: Props): [title: string, content: ReactNode] {
  const { peers, links, subscriptions, rejections } = useHub().overview;
  const { kind, id = '' } = useSelection() ?? {};
  switch (kind) {
    case 'peer': {
      const peer = peers.find((other) => other.id === id);
      return [`Peer ${id}`, peer && <PeerDetails {...{ peer, flows }} />];
    }
    case 'link': {
      const link = links.find((other) => linkName(other) === id);
      return [`Link ${id}`, link && <LinkDetails {...{ link, flows }} />];
    }
    case 'stream':
      return [`Stream ${id}`, <StreamDetails name={id} />];
    case 'subscription': {
      const summary = subscriptions.find((other) => other.id === id);
      return [summary ? labelOf(summary) : 'Subscription', <SubscriptionDetails {...{ id, explanation }} />];
    }
    case 'rejection': {
      const rejection = rejections.find(({ number }) => String(number) === id);
      return ['Rejected query', rejection && <RejectionDetails rejection={rejection} />];
    }
    case 'plugin': {
      const plugin = plugins.find((other) => pluginLabel(other) === id);
      return [`Plugin ${id}`, plugin && <PluginDetails plugin={plugin} />];
    }
    default:
      return ['What you see', <Introduction />];
  }
}

export function Details(props: Props): ReactNode {
  const [title, content] = useContent(props);
  const selection = useSelection();
  return (
    <section className="card details" aria-label="Details">
      <header>
        <h2>{title}</h2>
        {selection && <button onClick={() => select(undefined)}>Close</button>}
      </header>
      <div className="scroller stack" key={selection?.id} tabIndex={0}>
        {content ?? <Empty title="The hub doesn't have it" />}
      </div>
    </section>
  );
}
