import type { ReactNode } from 'react';
import { api, ask, askAll, send } from '../api/client.js';
import type { SourceAnswer } from '../api/types.js';
import { useAction } from '../api/use-action.js';
import { useResource } from '../hub/use-resource.js';
import { hrefOf, useRoute } from '../navigation/route.js';
import { hrefTo } from '../navigation/selection.js';
import { useChoice } from '../ui/choice.js';
import { formatCount, formatTime } from '../ui/format.js';
import { Badge, Card, Empty, Table, ProblemNotice, Warnings } from '../ui/parts.js';
import { Rejects } from './rejects.js';
import { NAME_FIELD, UploadForm } from './upload-form.js';

const TEMPLATES = {
  kafka: { brokers: ['HOST:9092'], topics: ['TOPIC'], from: 'now' },
  postgres: { url: 'postgres://USER@HOST:5432/DATABASE', password: 'PASSWORD', table: 'TABLE', follow: 'COLUMN' },
  folder: { path: '/FOLDER', pattern: '*.fits' },
};
const TYPE_TITLES = { kafka: 'Kafka topics', postgres: 'A Postgres table', folder: 'A folder' };

function SourceForm({ onAdded }: { readonly onAdded: () => void }): ReactNode {
  const [type, typeChoice] = useChoice('Start from', TYPE_TITLES, 'kafka');
  return (
    <Card title="Add a source" tools={typeChoice}>
      <p className="muted">
        The <a href="docs">API's page</a> lists all settings. A source that exists gets the new ones, and keeps its
        place.
      </p>
      <UploadForm
        action="Add"
        onSubmit={async (text) => {
          const request = { method: 'PUT', body: text('settings') };
          const { name, stream, warnings } = await ask<SourceAnswer>(api`sources/${text('name')}`, request);
          onAdded();
          return { done: `"${name}" feeds the stream "${stream}".`, warnings };
        }}
      >
        <label className="whole">
          Settings, as JSON
          <textarea
            key={type}
            name="settings"
            rows={10}
            required
            spellCheck={false}
            defaultValue={JSON.stringify({ type, ...TEMPLATES[type] }, null, 2)}
          />
        </label>
        <label>
          Name
          <input {...NAME_FIELD} />
        </label>
      </UploadForm>
    </Card>
  );
}

export function Sources(): ReactNode {
  const { answer: sources, problem, renew } = useResource(api`sources`, 2, askAll<SourceAnswer>);
  const [, , inspected] = useRoute();
  const removal = useAction();
  const remove = (name: string): void => {
    if (confirm(`Remove the source "${name}"? Its stream stays.`))
      removal.run(() => send(api`sources/${name}`, { method: 'DELETE' }).then(renew));
  };
  const warningsOf = ({ name, reason, warnings }: SourceAnswer): string[] =>
    [...(reason === undefined ? [] : [reason]), ...warnings].map((text) => `${name}: ${text}`);
  return (
    <>
      <Card title="Sources">
        <p className="muted">A source feeds a stream from Kafka topics, a Postgres table or a folder of files.</p>
        <ProblemNotice problem={removal.problem ?? problem} />
        {sources?.length === 0 && <Empty title="The hub has no source yet">Add one below.</Empty>}
        {sources?.[0] && (
          <Table
            label="Sources"
            entries={sources}
            columns={{
              Name: ({ name }) => <strong>{name}</strong>,
              Type: ({ type }) => type,
              Stream: ({ stream }) => <a href={hrefTo('stream', stream)}>{stream}</a>,
              State: ({ state }) => <Badge word={state} />,
              Accepted: ({ accepted }) => formatCount(accepted),
              Rejected: ({ rejected, stream }) =>
                rejected > 0 ? <a href={hrefOf('library', 'sources', stream)}>{formatCount(rejected)}</a> : 0,
              Waiting: ({ lag }) => lag !== undefined && formatCount(lag),
              'Last item': ({ lastItemAt }) => lastItemAt && formatTime(lastItemAt),
              Owner: ({ owner }) => owner,
              Actions: ({ name }) => (
                <button className="small" aria-label={`Remove ${name}`} onClick={() => remove(name)}>
                  Remove
                </button>
              ),
            }}
          />
        )}
        <Warnings warnings={sources?.flatMap(warningsOf)} />
      </Card>
      {inspected !== undefined && <Rejects stream={inspected} />}
      <SourceForm onAdded={renew} />
    </>
  );
}
