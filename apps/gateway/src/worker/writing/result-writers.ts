import type { Batch } from '#batch';
import { createWriter, isTyped, MEGABYTE, type OutputFormat, type FormatWriter } from '#formats';
import type { ResultLayout } from '#plan';
import { encodeResults, frame } from '#records';
import { event } from '../../http/server-sent-events.js';

/** How many bytes of results a writer may hold back in memory while it chooses the columns. */
export const LOOK_AHEAD_BYTES = 32 * MEGABYTE;

/** How a response writes its results, in a form that can be sent to a thread. */
export type WriterSpec =
  | {
      readonly kind: 'document';
      readonly format: OutputFormat;
      readonly layout: ResultLayout;
      readonly isLive: boolean;
    }
  | { readonly kind: 'events'; readonly format: OutputFormat; readonly layout: ResultLayout }
  | { readonly kind: 'frames' };

export interface ResultWriter extends Pick<FormatWriter, 'close' | 'discard'> {
  /** `position` is the position of the first of these results. */
  write(results: Batch, position: number): Buffer;
}

/** Whether the results decide the columns. A live response goes by its first batch, and others by many or all. */
export function choosesColumns(spec: WriterSpec): boolean {
  return spec.kind !== 'frames' && (spec.format === 'csv' || isTyped(spec.format));
}

/** Whether the writer buffers results before it writes them, so that no other writer can take over from it. */
export function defersResults(spec: WriterSpec): boolean {
  return spec.kind === 'document' && !spec.isLive && choosesColumns(spec);
}

function resultEvents(results: Batch, position: number, format: OutputFormat, writer: FormatWriter): string[] {
  const headingOf = (row: number): string => `id: ${position + row + 1}`;
  // Only in NDJSON is a result always one line, so that a whole batch can be written at once.
  if (format === 'ndjson')
    return writer
      .write(results)
      .toString()
      .split('\n', results.length)
      .map((line, row) => `${headingOf(row)}\ndata: ${line}\n\n`);
  return Array.from({ length: results.length }, (_, row) =>
    event(headingOf(row), writer.write(results.slice(row, row + 1)).toString()),
  );
}

/** `before` is the position of the first result that the writer will get. */
export function createResultWriter(spec: WriterSpec, before: number): ResultWriter {
  switch (spec.kind) {
    case 'document':
      return createWriter(spec.format, spec.layout, {
        isLive: spec.isLive,
        before,
        lookAheadBytes: LOOK_AHEAD_BYTES,
      });
    case 'events': {
      const writer = createWriter(spec.format, spec.layout, { isLive: true });
      return {
        write: (results, position) => Buffer.from(resultEvents(results, position, spec.format, writer).join('')),
        close: () => [],
      };
    }
    case 'frames':
      return { write: (results) => frame(encodeResults(results)), close: () => [] };
  }
}
