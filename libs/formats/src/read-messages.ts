import { SchemaSourceError } from './avro/schema-source.js';
import { InputError } from './input-error.js';
import { MEGABYTE } from './limits.js';
import { CHUNK_BYTES, type Part } from './part.js';
import { readInput, type Input } from './read-input.js';
import type { InputFormat } from './read-options.js';
import { recognizeFormat } from './recognize.js';

const SOURCE = 'the message';
const MESSAGE_BYTES_MAX = 256 * MEGABYTE;
const LINE_BREAK = Buffer.from('\n');
const SPACES = new Set(Buffer.from(' \t\r\n'));
const GZIP_OPENING = Buffer.from([0x1f, 0x8b]);
/** Few enough that one bad message doesn't send many to the slow way. */
const RUN_MESSAGES_MAX = 1000;

export type MessageSettings = Pick<Input, 'options' | 'schema' | 'schemas' | 'wanted'>;

export interface ReadMessages {
  readonly parts: Part[];
  /** By the message's index, why it can't be read. Nothing of it is in the parts. */
  readonly faults: Map<number, string>;
}

function trimmed(bytes: Buffer): Buffer {
  const isText = (byte: number): boolean => !SPACES.has(byte);
  return bytes.subarray(bytes.findIndex(isText), bytes.findLastIndex(isText) + 1);
}

/** Undefined where only the reader can tell. Any text would pass for CSV, so that is never guessed. */
function formatOf(bytes: Buffer, given: InputFormat | undefined): InputFormat | undefined {
  if (bytes.length === 0) throw new InputError('it is empty.', { source: SOURCE });
  if (bytes.subarray(0, GZIP_OPENING.length).equals(GZIP_OPENING) && given !== undefined) return undefined;
  const format = recognizeFormat(SOURCE, bytes, given);
  if (format !== 'csv' || given === 'csv') return format;
  throw new InputError("it is no JSON, XML, Avro, FITS or ECSV. For CSV or gzip, give the source's format.", {
    source: SOURCE,
  });
}

async function readWhole(bytes: Buffer, settings: MessageSettings): Promise<Part[]> {
  let size = 0;
  const onBytes = (count: number): void => {
    if ((size += count) > MESSAGE_BYTES_MAX)
      throw new InputError(`it expands to more than ${MESSAGE_BYTES_MAX / MEGABYTE} MB.`, { source: SOURCE });
  };
  const chunks = (async function* () {
    yield await Promise.resolve(bytes);
  })();
  const options = { item: 'root', ...settings.options } as const;
  const parts: Part[] = [];
  for await (const part of readInput({ ...settings, options, source: SOURCE, chunks, pageBytes: CHUNK_BYTES, onBytes }))
    if (part.batch.length > 0) parts.push(part);
  if (parts.length === 0) throw new InputError('it holds no item.', { source: SOURCE });
  return parts;
}

/** A registry that is down is no fault of the message. */
function faultOf(error: unknown): string {
  if (error instanceof InputError && !(error instanceof SchemaSourceError)) return error.message;
  throw error;
}

/** Reads messages of JSON or Avro as one input. Undefined unless each item is exactly its message. */
async function readTogether(
  messages: readonly Buffer[],
  format: InputFormat,
  settings: MessageSettings,
): Promise<Part[] | undefined> {
  const expected = format === 'avro' ? messages : messages.map(trimmed);
  const bytes = Buffer.concat(format === 'avro' ? expected : expected.flatMap((message) => [message, LINE_BREAK]));
  const parts = await readWhole(bytes, { ...settings, options: { ...settings.options, format } }).catch(
    (error: unknown) => void faultOf(error),
  );
  const packets = parts?.flatMap(({ batch }) => Array.from(batch.bases.keys(), (row) => batch.packet(row)?.bytes));
  return packets?.length === expected.length && packets.every((packet, index) => packet?.equals(expected[index]))
    ? parts
    : undefined;
}

/** Each message stands alone, and an XML root is one item. Those that can share a batch do. */
export async function readMessages(messages: readonly Buffer[], settings: MessageSettings): Promise<ReadMessages> {
  const read: ReadMessages = { parts: [], faults: new Map() };
  const formats = messages.map((bytes, index) => {
    try {
      return formatOf(bytes, settings.options?.format);
    } catch (error) {
      return void read.faults.set(index, faultOf(error));
    }
  });
  for (let start = 0, end; start < messages.length; start = end) {
    const format = formats[start];
    for (end = start + 1; end < messages.length && formats[end] === format && end - start < RUN_MESSAGES_MAX;) end++;
    const canShare = end - start > 1 && (format === 'json' || format === 'ndjson' || format === 'avro');
    const together = canShare ? await readTogether(messages.slice(start, end), format, settings) : undefined;
    read.parts.push(...(together ?? []));
    for (let index = start; !together && index < end; index++) {
      if (read.faults.has(index)) continue;
      try {
        read.parts.push(...(await readWhole(messages[index], settings)));
      } catch (error) {
        read.faults.set(index, faultOf(error));
      }
    }
  }
  return read;
}
