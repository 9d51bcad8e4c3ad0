import type { ReactNode } from 'react';
import type { DescriptionAnswer } from '../api/types.js';
import { clip } from '../ui/format.js';
import { Table } from '../ui/parts.js';

const SAMPLE_CHARACTERS_MAX = 40;

export function PathTable({ description: { paths } }: { readonly description: DescriptionAnswer }): ReactNode {
  if (paths.length === 0) return <p className="muted">Its paths show here once it has items.</p>;
  return (
    <Table
      label="Paths"
      entries={paths}
      columns={{
        Path: ({ path }) => <code>{path}</code>,
        Type: ({ type, unit }) => [type, unit].filter(Boolean).join(', '),
        Sample: ({ samples: [sample = ''] }) => clip(sample, SAMPLE_CHARACTERS_MAX),
      }}
    />
  );
}
