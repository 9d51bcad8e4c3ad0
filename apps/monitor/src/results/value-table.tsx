import type { ReactNode } from 'react';
import { clip } from '../ui/format.js';
import { Table } from '../ui/parts.js';

const VALUES_MAX = 1000;
const VALUE_CHARACTERS_MAX = 2000;

export function ValueTable({ cells }: { readonly cells: ReadonlyMap<string, string> }): ReactNode {
  return (
    <div className="values">
      <Table
        label="Values"
        entries={[...cells].slice(0, VALUES_MAX)}
        columns={{ Path: ([path]) => <code>{path}</code>, Value: ([, value]) => clip(value, VALUE_CHARACTERS_MAX) }}
      />
      {cells.size > VALUES_MAX && <p className="muted">A download has the other values.</p>}
    </div>
  );
}
