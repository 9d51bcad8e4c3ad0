import { setImmediate } from 'node:timers/promises';
import { SchemaSourceError } from '../formats/avro/schema-source.js';
import { MEGABYTE } from '../limits.js';
import { InputError } from '../reading/input-error.js';
import type { ParsedPart } from '../reading/part.js';
import type { ReadOptions } from '../reading/read-options.js';
import { isGzipped, recognizeFormat } from './input-formats.js';
import { asLines, looksLikeObject, type ByteSpan } from './object-lines.js';
import { readInput, type RawInput } from './read-input.js';

const SOURCE = 'the message';
const MESSAGE_BYTES_MAX = 256 * MEGABYTE;
/** Small messages are read together as one input up to these limits, and then usually become one record. */
const RUN = { bytes: 3.5 * MEGABYTE, messages: 32_768 };
/** Messages of this size are read in place. For smaller ones, copying them together is quicker. */
const UNCOPIED_BYTES = 16 * 1024;
/** The time that reading may take before it yields to commits and heartbeats. */
const TURN_MS = 2;

export type MessageSettings = Pick<RawInput, 'options' | 'schema' | 'schemas' | 'wanted' | 'admitUnits'>;

interface ReadMessages {
  readonly parts: ParsedPart[];
  /** Why a message can't be read, by its index. The parts have no item of such a message. */
  readonly faults: Map<number, string>;
}

/** The format in which a message can be read together with its neighbours, if there is one. */
type SharedFormat = 'json' | 'avro' | undefined;

function bytesOf({ bytes, start, end }: ByteSpan): Buffer {
  return bytes.subarray(start, end);
}

/** Returns a message's format, or undefined if it is gzipped. Any text would pass for CSV, so that isn't guessed. */
function formatOf(bytes: Buffer, given: string | undefined): string | undefined {
  if (bytes.length === 0) throw new InputError('it is empty.', { source: SOURCE });
  if (isGzipped(bytes) && given !== undefined) return undefined;
  const format = recognizeFormat(SOURCE, bytes, given);
  if (format !== 'csv' || given === 'csv') return format;
  throw new InputError("its first bytes show no format. For CSV or gzip, give the source's format.", {
    source: SOURCE,
  });
}

/** Throws an InputError for a message in no format that StarGlobe reads. */
function sharingOf(message: ByteSpan, { format: given, encoding }: ReadOptions = {}): SharedFormat {
  // Joined objects are stored as they came, so they must be UTF-8.
  const mayBeJoined = encoding === undefined && (given === undefined || given === 'json' || given === 'ndjson');
  if (mayBeJoined && looksLikeObject(message)) return 'json';
  return formatOf(bytesOf(message), given) === 'avro' ? 'avro' : undefined;
}

async function readWhole(pieces: readonly Buffer[], settings: MessageSettings): Promise<ParsedPart[]> {
  let size = 0;
  const onBytes = (count: number): void => {
    if ((size += count) > MESSAGE_BYTES_MAX)
      throw new InputError(`it expands to more than ${MESSAGE_BYTES_MAX / MEGABYTE} MB.`, { source: SOURCE });
  };
  const chunks = (async function* () {
    yield* await Promise.resolve(pieces);
  })();
  const options = { item: 'root', ...settings.options } as const;
  const pageBytes = pieces.reduce((sum, { length }) => sum + length, 0);
  const parts: ParsedPart[] = [];
  for await (const part of readInput({ ...settings, options, source: SOURCE, chunks, pageBytes, onBytes }))
    if (part.batch.length > 0) parts.push(part);
  if (parts.length === 0) throw new InputError('it holds no item.', { source: SOURCE });
  return parts;
}

/** Returns the text of a message's fault. Other errors are thrown on, such as that of a registry that is down. */
function faultOf(error: unknown): string {
  if (error instanceof InputError && !(error instanceof SchemaSourceError)) return error.message;
  throw error;
}

/** Reads JSON messages as lines. Those also serve as the document, unless items are left out or converted. */
async function readObjects(messages: readonly ByteSpan[], settings: MessageSettings): Promise<ParsedPart[]> {
  const bytes = asLines(messages);
  const format = settings.options?.format ?? 'json';
  const parts = await readWhole([bytes], { ...settings, options: { ...settings.options, format } });
  if (parts.length > 1 || settings.schema?.layout) return parts;
  const [part] = parts;
  const count = part.batch.length;
  const documents: ParsedPart['documents'] = (choice) => {
    if ((choice?.rows?.length ?? count) < count || choice?.itemsMax !== undefined) return part.documents(choice);
    const [{ options }] = part.documents({ rows: [0] });
    return [{ options: { ...options, format }, bytes, count }];
  };
  return [{ ...part, documents }];
}

/** Reads Avro messages as one input. Returns undefined unless each message turns out to be exactly one item. */
async function readRecords(
  messages: readonly ByteSpan[],
  settings: MessageSettings,
): Promise<ParsedPart[] | undefined> {
  const expected = messages.map(bytesOf);
  const options = { ...settings.options, format: 'avro' } as const;
  const areLarge = expected.every(({ length }) => length >= UNCOPIED_BYTES);
  const parts = await readWhole(areLarge ? expected : [Buffer.concat(expected)], { ...settings, options });
  const packets = parts.flatMap(({ batch }) => Array.from(batch.bases.keys(), (row) => batch.packet(row)?.bytes));
  return packets.length === expected.length && packets.every((packet, index) => packet?.equals(expected[index]))
    ? parts
    : undefined;
}

/** Reads messages into as few batches as possible. A fault affects only its message, and an XML root is one item. */
export async function readMessages(messages: readonly ByteSpan[], settings: MessageSettings): Promise<ReadMessages> {
  const read: ReadMessages = { parts: [], faults: new Map() };
  const sharings = messages.map((message, index) => {
    try {
      return sharingOf(message, settings.options);
    } catch (error) {
      return void read.faults.set(index, faultOf(error));
    }
  });
  let turnEndMs = performance.now() + TURN_MS;
  const readRun = async (start: number, end: number): Promise<void> => {
    if (read.faults.has(start)) return;
    if (performance.now() > turnEndMs) turnEndMs = await setImmediate().then(() => performance.now() + TURN_MS);
    const run = messages.slice(start, end);
    const readTogether = sharings[start] === 'json' ? readObjects : readRecords;
    try {
      const parts = await (run.length === 1 ? readWhole([bytesOf(run[0])], settings) : readTogether(run, settings));
      if (parts) return void read.parts.push(...parts);
    } catch (error) {
      const fault = faultOf(error);
      if (run.length === 1) return void read.faults.set(start, fault);
      // Halving the run keeps one bad message from making all the others be read one by one.
      const middle = (start + end) >> 1;
      return readRun(start, middle).then(() => readRun(middle, end));
    }
    for (let index = start; index < end; index++) await readRun(index, index + 1);
  };
  for (let start = 0, end; start < messages.length; start = end) {
    let size = messages[start].end - messages[start].start;
    const mayGoOn = (next: number): boolean =>
      sharings[start] !== undefined &&
      sharings[next] === sharings[start] &&
      size < RUN.bytes &&
      next - start < RUN.messages;
    for (end = start + 1; mayGoOn(end); end++) size += messages[end].end - messages[end].start;
    await readRun(start, end);
  }
  return read;
}
