import type { ReactNode } from 'react';
import { api } from '../api/client.js';
import type { ListPage, RejectAnswer } from '../api/types.js';
import { useResource } from '../hub/use-resource.js';
import { formatTime } from '../ui/format.js';
import { Card, Table, ProblemNotice } from '../ui/parts.js';

const REJECTS_MAX = 100;

export function Rejects({ stream }: { readonly stream: string }): ReactNode {
  const { answer, problem } = useResource<ListPage<RejectAnswer>>(
    api`streams/${stream}/rejects?limit=${REJECTS_MAX}`,
    5,
  );
  return (
    <Card title={`Set aside from ${stream}`}>
      <ProblemNotice problem={problem} />
      <Table
        label="Rejects"
        entries={answer?.items ?? []}
        columns={{
          When: ({ rejectedAt }) => formatTime(rejectedAt),
          Where: ({ source, position }) => `${source}, ${position}`,
          Reason: ({ reason }) => reason,
          'It starts with': ({ opening }) => <code>{opening}</code>,
        }}
      />
      {answer?.next !== undefined && <p className="muted">These are the oldest {REJECTS_MAX}.</p>}
    </Card>
  );
}
