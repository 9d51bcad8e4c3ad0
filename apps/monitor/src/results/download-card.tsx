import type { ReactNode } from 'react';
import { api, ProblemError, problemOf, send } from '../api/client.js';
import { useAction } from '../api/use-action.js';
import { download } from '../ui/download.js';
import { Card, ProblemNotice } from '../ui/parts.js';

/** The output formats. The build fills in the engine's own list. */
declare const FORMATS: readonly Readonly<Record<'format' | 'title' | 'extension', string>>[];

/** Downloads all results that have not passed their retention. */
async function fetchResults(id: string, format: string): Promise<Blob> {
  const after = (position: number): Promise<Response> =>
    send(api`subscriptions/${id}/results?format=${format}&after=${position}`);
  const response = await after(0).catch((error: unknown) => {
    const { oldest } = problemOf(error);
    if (oldest === undefined) throw error;
    return after(oldest);
  });
  return response.blob().catch(() => {
    throw new ProblemError({ status: 0, detail: 'The download broke off. These results may not fit that format.' });
  });
}

export function DownloadCard({ id }: { readonly id: string }): ReactNode {
  const { problem, isBusy, run } = useAction();
  return (
    <Card title="Download all results so far">
      <div className="row" aria-busy={isBusy}>
        {FORMATS.map(({ format, title, extension }) => (
          <button
            key={format}
            onClick={() =>
              run(async () => download(`results-${id.slice(0, 8)}.${extension}`, await fetchResults(id, format)))
            }
          >
            {title}
          </button>
        ))}
      </div>
      <ProblemNotice problem={problem} />
    </Card>
  );
}
