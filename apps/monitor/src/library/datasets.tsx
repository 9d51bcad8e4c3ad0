import type { ReactNode } from 'react';
import { api, ask, askAll } from '../api/client.js';
import type { CatalogAnswer, DatasetAnswer, RegionAnswer } from '../api/types.js';
import { useResource } from '../hub/use-resource.js';
import { clip, formatBytes, formatCount, formatTime } from '../ui/format.js';
import { Card, Empty, Table, ProblemNotice } from '../ui/parts.js';
import { readersOf } from '../ui/readers.js';
import { FileField, NAME_FIELD, PrivacyField, privacyParameter, UploadForm, withFile } from './upload-form.js';

const COLUMNS_CHARACTERS_MAX = 80;

interface Props<Item> {
  readonly collection: 'catalogs' | 'regions';
  readonly noun: string;
  readonly fileLabel: string;
  readonly columns: Readonly<Record<string, (dataset: Item) => ReactNode>>;
  /** A paragraph that says what such datasets are for. */
  readonly children: ReactNode;
}

function Datasets<Item extends DatasetAnswer>({
  collection,
  noun,
  fileLabel,
  columns,
  children,
}: Props<Item>): ReactNode {
  const { answer: datasets, problem, renew } = useResource(api`${collection}`, 5, askAll<Item>);
  return (
    <>
      <Card title={`Stored ${noun}s`}>
        <p className="muted">{children}</p>
        <ProblemNotice problem={problem} />
        {datasets?.length === 0 && <Empty title={`The hub has no ${noun} yet`}>Upload one below.</Empty>}
        {datasets?.[0] && (
          <Table
            label={`Stored ${noun}s`}
            entries={datasets}
            columns={{
              Name: ({ name }) => <strong>{name}</strong>,
              Version: ({ version }) => version,
              ...columns,
              Size: ({ bytes }) => formatBytes(bytes),
              Subscriptions: ({ subscriptions }) => formatCount(subscriptions),
              Uploaded: ({ uploadedAt }) => formatTime(uploadedAt),
              'Open to': (dataset) => readersOf(dataset) ?? 'all',
            }}
          />
        )}
      </Card>
      <Card title={`Upload a ${noun}`}>
        <p className="muted">A name that exists gets a new version, which running subscriptions change to.</p>
        <UploadForm
          action="Upload"
          onSubmit={async (text, file) => {
            const path = api`${collection}/${text('name')}?filename=${file.name}` + privacyParameter(text);
            const { name, version, warnings } = await ask<DatasetAnswer>(path, withFile('PUT', file));
            renew();
            return { done: `"${name}" is stored as version ${version}.`, warnings };
          }}
        >
          <label>
            Name
            <input {...NAME_FIELD} />
          </label>
          <FileField label={fileLabel} />
          <PrivacyField />
        </UploadForm>
      </Card>
    </>
  );
}

export function Catalogs(): ReactNode {
  return (
    <Datasets<CatalogAnswer>
      collection="catalogs"
      noun="catalogue"
      fileLabel="File (CSV, FITS, VOTable or another table)"
      columns={{
        Rows: ({ rows }) => formatCount(rows),
        Columns: ({ columns }) => clip(columns.join(', '), COLUMNS_CHARACTERS_MAX),
      }}
    >
      A catalogue is a table to cross-match against, such as a watchlist. A query reads it as{' '}
      <code>catalog("name")</code>.
    </Datasets>
  );
}

export function Regions(): ReactNode {
  return (
    <Datasets<RegionAnswer>
      collection="regions"
      noun="region"
      fileLabel="File (a MOC or a HEALPix probability map)"
      columns={{ Type: ({ type }) => type, Area: ({ squareDegrees }) => `${formatCount(squareDegrees)} deg²` }}
    >
      A region is a survey's coverage or an event's sky map. A query tests a position with{' '}
      <code>sky:in-region(ra, dec, "name")</code> or <code>sky:credible-level</code>.
    </Datasets>
  );
}
