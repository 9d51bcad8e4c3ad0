import { bodyWriter, ResultFinder } from '#connectors';
import type { LogReader } from '#log';
import type { ResultLayout } from '#plan';

/** How much of a result or a rejected message is shown in a list. */
export const PREVIEW_BYTES = 200;

export interface PreviewsRequest {
  readonly topic: string;
  readonly layout: ResultLayout;
  readonly positions: readonly number[];
}

/** Returns the start of each stored result as JSON, by position. Expired and damaged results are left out. */
export async function readPreviews(
  log: LogReader,
  { topic, layout, positions }: PreviewsRequest,
  takeTurn: () => Promise<void>,
): Promise<Map<number, string>> {
  const finder = new ResultFinder(log, topic);
  const bodyOf = bodyWriter('json', layout);
  const previews = new Map<number, string>();
  for (const position of positions) {
    await takeTurn();
    const found = await finder.find(position);
    if ('loss' in found) continue;
    await takeTurn();
    // The batch is cut down to one row, since the writer would otherwise write all of its rows.
    const { bytes } = bodyOf({ batch: found.batch.slice(found.row, found.row + 1), row: 0 });
    previews.set(position, bytes.toString('utf8', 0, PREVIEW_BYTES));
  }
  return previews;
}
