import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UNNAMED_ITEM, type Batch } from '#batch';
import { WITH_PACKED_FLOATS } from '../formats/avro/packed-floats.js';
import type { SchemaSource } from '../formats/avro/schema-source.js';
import { asUtf8, declaredEncoding, encodingOf } from '../reading/encoding.js';
import { InputError } from '../reading/input-error.js';
import type { Document } from '../reading/parser.js';
import { CHUNK_BYTES, type ParsedPart } from '../reading/part.js';
import type { ReaderSettings } from '../reading/reader.js';
import type { FieldChoice } from '../reading/wanted.js';
import type { DeclaredSchema } from '../schemas/declared-schema.js';
import { readTyped } from '../typed/read-typed.js';
import { admitted, type AdmitUnits } from '../units/stream-units.js';
import { inputFormat, isGzipped, OPENING_BYTES_MAX, recognizeFormat } from './input-formats.js';
import { partWithValueOptions, withValueOptions } from './value-options.js';

/** The bytes of a file, request or message, with the settings for reading them. */
export interface RawInput extends Omit<ReaderSettings, 'schema' | 'itemName'> {
  readonly chunks: AsyncIterable<Buffer>;
  /** Finds the schemas of Confluent-framed Avro. */
  readonly schemas?: SchemaSource;
  /** An item that this schema doesn't allow is an error. If it has a layout, the items are converted to that. */
  readonly schema?: DeclaredSchema;
  /** Called with each unzipped chunk's size, and with any further expansion. It may throw to stop the reading. */
  readonly onBytes?: (count: number) => void;
  /** Awaited before each chunk is parsed, once it is unzipped, so that other work can go first. */
  readonly beforeChunk?: () => Promise<void>;
  /** Called with the name of the input's format, once that is known. */
  readonly onFormat?: (format: string) => void;
  /** Asked at the input's end whether its stream takes the units and frames that it declares. */
  readonly admitUnits?: AdmitUnits;
}

/** Whether these first bytes can show the format. One line is enough, so that a slow feed isn't kept waiting. */
function showsFormat(opening: Buffer): boolean {
  if (opening.length >= OPENING_BYTES_MAX) return true;
  const text = opening.toString();
  return text.startsWith('<?xml') ? text.includes('>') : /\S(?:.{15}|.*\n)/s.test(text);
}

/** Reads the first bytes of an input, and returns them together with the whole input. */
async function peek(chunks: AsyncIterable<Buffer>): Promise<[opening: Buffer, chunks: AsyncIterable<Buffer>]> {
  const iterator = chunks[Symbol.asyncIterator]();
  let opening: Buffer = Buffer.alloc(0);
  while (!showsFormat(opening)) {
    const next = await iterator.next();
    if (next.done) break;
    opening = opening.length === 0 ? next.value : Buffer.concat([opening, next.value]);
  }
  async function* again(): AsyncGenerator<Buffer> {
    try {
      yield opening;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return [opening, again()];
}

async function* unzipped(input: RawInput): AsyncGenerator<Buffer, void> {
  const [opening, chunks] = await peek(input.chunks);
  if (!isGzipped(opening)) return void (yield* chunks);
  try {
    // A failure reaches the reader of the last stream, so the callback has nothing to do.
    yield* pipeline(chunks, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code?.startsWith('Z_') ? new InputError(`the gzip data is cut off or damaged (${message}).`, input) : error;
  }
}

async function* counted(chunks: AsyncIterable<Buffer>, { onBytes, beforeChunk }: RawInput): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    onBytes?.(chunk.length);
    if (beforeChunk) await beforeChunk();
    yield chunk;
  }
}

/** Returns the encoding of a text that must be converted to UTF-8. The option outweighs an XML declaration. */
function otherEncodingOf({ source, options = {} }: RawInput, opening: Buffer): string | undefined {
  const label = options.encoding ?? declaredEncoding(opening, source);
  if (label === undefined || encodingOf(label) === 'utf-8') return undefined;
  return inputFormat(recognizeFormat(source, opening, options.format), source).isBinary ? undefined : label;
}

async function* readAsItIs(input: RawInput, itemName?: string): AsyncGenerator<ParsedPart> {
  const { source, options = {} } = input;
  const schema = input.schema?.fields;
  const written = await peek(unzipped(input));
  const encoding = otherEncodingOf(input, written[0]);
  const [opening, chunks] = encoding === undefined ? written : await peek(asUtf8(written[1], encoding));
  const format = recognizeFormat(source, opening, options.format);
  input.onFormat?.(format);
  const { reader } = inputFormat(format, source);
  const own = { ...options, encoding: encoding ?? options.encoding };
  const parts = reader.read(counted(chunks, input), { ...input, options: own, schema, itemName });
  for await (const part of parts) yield partWithValueOptions(part, options);
}

function readInLayout(input: RawInput): AsyncGenerator<ParsedPart> {
  const layout = input.schema?.layout;
  if (!layout) return readAsItIs(input);
  // `credit` is the bytes that were read but not yet stored, so that only their growth is counted a second time.
  let credit = 0;
  const onBytes = (count: number): void => {
    credit += count;
    input.onBytes?.(count);
  };
  const onStored = (count: number): void => {
    if ((credit -= count) < 0) onBytes(-credit);
  };
  const { name, xmlRoot } = layout.item;
  const itemName = name === xmlRoot || name === UNNAMED_ITEM ? undefined : name;
  // Sentinels are looked for cell by cell, so lists of floats can't be packed into one cell then.
  const wanted = input.options?.missing?.length ? undefined : WITH_PACKED_FLOATS;
  const parts = readAsItIs({ ...input, schema: undefined, wanted, onBytes }, itemName);
  return readTyped(parts, layout, { ...input, onStored });
}

/** Streams an input of any size, gzipped or not. Throws an InputError after yielding the items before the fault. */
export function readInput(input: RawInput): AsyncGenerator<ParsedPart> {
  const parts = readInLayout(input);
  return input.admitUnits ? admitted(parts, input.source, input.admitUnits) : parts;
}

/** Parses a document that a reader has made, as it is stored in the log or sent in a request. */
export function decodeDocument(document: Document, source: string, choice?: FieldChoice): Batch {
  const { format } = document.options;
  if (format === undefined) throw new InputError('the document names no format.', { source });
  const batch = inputFormat(format, source).reader.decode(document, source, choice);
  return withValueOptions(batch, document.options);
}
