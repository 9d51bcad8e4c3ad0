import { Refusal, type ProblemDetails } from '#control';
import { aboutFormat, canBeLive, createWriter, isBinary, isTyped, type OutputFormat } from '#formats';
import type { LogRecord } from '#log';
import type { ResultLayout } from '#plan';
import { encodeClosing, frame, FRAMES_MEDIA_TYPE, sumProgress } from '#records';
import { event } from '../http/server-sent-events.js';
import type { WriterSpec } from '../worker/writing/result-writers.js';

const NOTHING = Buffer.alloc(0);

/** One way to send results in a response. */
export interface ResultEncoding {
  readonly mediaType: string;
  readonly head: Buffer;
  /** What is sent when there has been no result for `quietMs`. */
  readonly keepAlive: Buffer;
  readonly quietMs?: number;
  /** Whether `end` itself tells the client that the subscription has failed. */
  readonly showsFailures?: boolean;
  /** Whether nothing is sent until the last result has been read, so that a failure can still set the status. */
  readonly holdsBack?: boolean;
  readonly spec: WriterSpec;
  /** Encodes a whole record without decoding it, if the encoding allows that. */
  readonly asStored?: (record: LogRecord) => Buffer;
  /** Returns what follows the last result. If this is absent, the writer closes the document. */
  readonly end?: (closing: Buffer | undefined) => Buffer;
  /** Whether a response that breaks off still closes its writer, to send the results that the writer has buffered. */
  readonly flushesOnFailure?: boolean;
  /** Encodes a failure. Returns undefined if the format can't; the connection is then cut, so the client notices. */
  failure(problem: ProblemDetails): Buffer | undefined;
}

export function documentEncoding(format: OutputFormat, layout: ResultLayout, isLive: boolean): ResultEncoding {
  if (isLive && !canBeLive(format))
    throw new Refusal(
      409,
      `The format ${format} has the number of rows before the rows, so it can't follow a stream that is still open. Leave out "follow" for the results so far, or follow in the format votable or arrow.`,
    );
  return {
    mediaType: aboutFormat(format).mediaType.replace(/^text\/.*/, '$&; charset=utf-8'),
    head: createWriter(format, layout, { isLive }).head,
    keepAlive: NOTHING,
    spec: { kind: 'document', format, layout, isLive },
    holdsBack: isTyped(format) && !isLive,
    // CSV waits with its first rows until they have shown the columns, and has no end that would make it look whole.
    flushesOnFailure: format === 'csv',
    failure: () => undefined,
  };
}

/** Sends each result as a server-sent event, whose id is the number of results up to it. */
export function eventEncoding(format: OutputFormat, layout: ResultLayout, heartbeatSeconds?: number): ResultEncoding {
  if (isTyped(format) || isBinary(format))
    throw new Refusal(
      406,
      `The format ${format} can't be sent as server-sent events, which hold one result each, as text. Use ndjson, xml or csv, or ask without "Accept: text/event-stream".`,
    );
  return {
    mediaType: 'text/event-stream',
    head: NOTHING,
    keepAlive: Buffer.from(heartbeatSeconds ? event('event: heartbeat', '{}') : ': heartbeat\n\n'),
    quietMs: heartbeatSeconds && heartbeatSeconds * 1000,
    spec: { kind: 'events', format, layout },
    end: () => Buffer.from(event('event: end', '{}')),
    failure: (problem) => Buffer.from(event('event: problem', JSON.stringify(problem))),
  };
}

/** Sends the stored records in frames. The command asks for these, and formats the results itself. */
export const FRAME_ENCODING: ResultEncoding = {
  mediaType: FRAMES_MEDIA_TYPE,
  head: NOTHING,
  keepAlive: frame(NOTHING),
  spec: { kind: 'frames' },
  asStored: ({ bytes }) => frame(bytes),
  end: (closing) => frame(closing ?? NOTHING),
  showsFailures: true,
  // After most failures the command asks again, and gets the problem as a status. A fault of the hub or a lack of
  // memory would only break off the next answer too, so those are sent as a closing.
  failure: ({ status, detail }) =>
    status === 500 || status === 422 ? frame(encodeClosing({ ...sumProgress([]), failure: detail })) : NOTHING,
};
