import type { Batch } from '#batch';
import { Refusal, type Problem } from '#control';
import { aboutFormat, canBeLive, createWriter, isBinary, isTyped, type OutputFormat, type Writer } from '#formats';
import type { LogRecord } from '#log';
import type { ResultLayout } from '#plan';
import { decodeResults, encodeClosing, encodeResults, frame, FRAMES_MEDIA_TYPE, sumProgress } from '#records';

const NOTHING = Buffer.alloc(0);

/** One way to send results in a response. */
export interface Encoding {
  readonly mediaType: string;
  readonly head: Buffer;
  /** Sent after a quiet time. */
  readonly keepAlive: Buffer;
  readonly quietMs?: number;
  /** `end` passes on that the subscription has failed. */
  readonly showsFailures?: boolean;
  /** Nothing is sent before the last result has been read, so until then a failure can have its own status. */
  readonly holdsBack?: boolean;
  /** The record's results from `position` on. */
  results(record: LogRecord, position: number): Buffer;
  end(closing: Buffer | undefined): Iterable<Buffer>;
  /** The results that it has taken and not yet written, for a response that breaks off. */
  flush?(): Iterable<Buffer>;
  /** Frees what it holds, however the response has ended. */
  discard?(): void;
  /** Undefined if the encoding has no way to say it; the connection is then cut, so that the client notices. */
  failure(problem: Problem): Buffer | undefined;
}

function resultsFrom({ bytes, first }: LogRecord, position: number): Batch {
  return decodeResults(bytes).slice(position - first);
}

export function documentEncoding(
  format: OutputFormat,
  layout: ResultLayout,
  isLive: boolean,
  before: number,
): Encoding {
  if (isLive && !canBeLive(format))
    throw new Refusal(
      409,
      `The format ${format} has the number of rows before the rows, so it can't follow a stream that is still open. Leave out "follow" for the results so far, or follow in the format votable or arrow.`,
    );
  const writer = createWriter(format, layout, { isLive, before });
  return {
    mediaType: aboutFormat(format).mediaType.replace(/^text\/.*/, '$&; charset=utf-8'),
    head: writer.head,
    keepAlive: NOTHING,
    results: (record, position) => writer.write(resultsFrom(record, position)),
    holdsBack: isTyped(format) && !isLive,
    end: () => writer.close(),
    // CSV waits with its first rows until they have shown the columns, and has no end that would make it look whole.
    flush: format === 'csv' ? () => writer.close() : undefined,
    discard: () => writer.discard?.(),
    failure: () => undefined,
  };
}

export function event(heading: string, data: string): string {
  return `${heading}\n${data
    .replace(/\n$/, '')
    .split(/\r\n?|\n/)
    .map((line) => `data: ${line}\n`)
    .join('')}\n`;
}

function resultEvents(results: Batch, position: number, format: OutputFormat, writer: Writer): string[] {
  const headingOf = (row: number): string => `id: ${position + row + 1}`;
  // Only there is a result always one line, so that a whole batch can be written at once.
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

/** An event for each result, whose id is the number of results up to it. */
export function eventEncoding(format: OutputFormat, layout: ResultLayout, heartbeatSeconds?: number): Encoding {
  if (isTyped(format) || isBinary(format))
    throw new Refusal(
      406,
      `The format ${format} can't be sent as server-sent events, which hold one result each, as text. Use ndjson, xml or csv, or ask without "Accept: text/event-stream".`,
    );
  const writer = createWriter(format, layout, { isLive: true });
  return {
    mediaType: 'text/event-stream',
    head: NOTHING,
    keepAlive: Buffer.from(heartbeatSeconds ? event('event: heartbeat', '{}') : ': heartbeat\n\n'),
    quietMs: heartbeatSeconds && heartbeatSeconds * 1000,
    results: (record, position) =>
      Buffer.from(resultEvents(resultsFrom(record, position), position, format, writer).join('')),
    end: () => [Buffer.from(event('event: end', '{}'))],
    failure: (problem) => Buffer.from(event('event: problem', JSON.stringify(problem))),
  };
}

export const FRAME_ENCODING: Encoding = {
  mediaType: FRAMES_MEDIA_TYPE,
  head: NOTHING,
  keepAlive: frame(NOTHING),
  results: (record, position) =>
    frame(position === record.first ? record.bytes : encodeResults(resultsFrom(record, position))),
  end: (closing) => [frame(closing ?? NOTHING)],
  showsFailures: true,
  // The command asks again, and is told then. A fault of the hub would only break off the next answer too.
  failure: ({ status, detail }) =>
    status === 500 ? frame(encodeClosing({ ...sumProgress([]), failure: detail })) : NOTHING,
};
