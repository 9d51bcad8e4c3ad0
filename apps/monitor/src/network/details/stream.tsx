import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { DescriptionAnswer, StreamAnswer } from '../../api/types.js';
import { useHub } from '../../hub/hub.js';
import { useResource } from '../../hub/use-resource.js';
import { hrefTo } from '../../navigation/selection.js';
import { formatCount } from '../../ui/format.js';
import { Code, Facts, Pending } from '../../ui/parts.js';
import { readersOf } from '../../ui/readers.js';
import { PathTable } from '../../workbench/path-table.js';
import { Subscriptions } from './lists.js';

export function StreamDetails({ name }: { readonly name: string }): ReactNode {
  const { overview, history, soleOwner } = useHub();
  const { answer: stream, problem } = useResource<StreamAnswer>(api`streams/${name}`);
  const description = useResource<DescriptionAnswer>(api`streams/${name}/description`, 30).answer;
  if (!stream) return <Pending problem={problem} />;
  const { owner, producer } = stream;
  const canSeeProducer = soleOwner === undefined || overview.subscriptions.some(({ id }) => id === producer);
  return (
    <>
      <Facts
        facts={{
          'Enters at': stream.peer && <a href={hrefTo('peer', stream.peer)}>peer {stream.peer}</a>,
          'Written by':
            producer &&
            (canSeeProducer ? <a href={hrefTo('subscription', producer)}>a subscription</a> : 'a subscription'),
          Owner: owner,
          'Open to': readersOf(stream),
          Rate: stream.ended ? 'it has ended' : `${formatCount(history.at(-1)?.items.get(name) ?? 0)} items/s`,
          Accepted: formatCount(stream.accepted),
          Stored: formatCount(stream.stored),
          Partitions: stream.partitions,
        }}
      />
      <h3>Paths</h3>
      {description && <PathTable description={description} />}
      {stream.schema !== undefined && (
        <>
          <h3>Schema</h3>
          <Code text={stream.schema.trim()} />
        </>
      )}
      <Subscriptions title="Subscriptions" entries={overview.subscriptions.filter(({ stream }) => stream === name)} />
    </>
  );
}
