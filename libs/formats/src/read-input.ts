import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Field } from '#batch';
import { Decoder, type Part } from './decoder.js';
import { InputError } from './input-error.js';
import type { ReadOptions } from './read-options.js';
import { OPENING_BYTES_MAX, recognizeFormat } from './recognize.js';

/** Large enough to spread the cost of a batch, and small enough for a page to stay in the processor's cache. */
export const CHUNK_BYTES = 512 * 1024;

export interface Input {
  /** A file's name, or what else an error should call the input. */
  readonly source: string;
  readonly chunks: AsyncIterable<Buffer>;
  readonly options?: ReadOptions;
  /** Items that it rules out are an error. */
  readonly schema?: readonly Field[];
  /** Gathers this many bytes for a batch, unless the input ends first. */
  readonly pageBytes?: number;
  /** Called with the size of each chunk once it is unzipped. It may throw to stop the reading. */
  readonly onBytes?: (count: number) => void;
}

/** A first line is enough, so that a slow feed isn't kept waiting. */
function showsFormat(opening: Buffer): boolean {
  return opening.length >= OPENING_BYTES_MAX || /\S(?:.{15}|.*\n)/s.test(opening.toString());
}

/** The first bytes, and all the chunks again. */
async function peek(chunks: AsyncIterable<Buffer>): Promise<[opening: Buffer, chunks: AsyncIterable<Buffer>]> {
  const iterator = chunks[Symbol.asyncIterator]();
  let opening = Buffer.alloc(0);
  while (!showsFormat(opening)) {
    const next = await iterator.next();
    if (next.done) break;
    opening = Buffer.concat([opening, next.value]);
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

async function* unzipped(input: Input): AsyncGenerator<Buffer, void> {
  const [opening, chunks] = await peek(input.chunks);
  if (opening[0] !== 0x1f || opening[1] !== 0x8b) return void (yield* chunks);
  try {
    // A failure reaches the reader of the last stream, so the callback has nothing to do.
    yield* pipeline(chunks, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code?.startsWith('Z_') ? new InputError(`the gzip data is cut off or damaged (${message}).`, input) : error;
  }
}

/** Streams an input of any size, gzipped or not. Throws an InputError after yielding the items before the fault. */
export async function* readInput(input: Input): AsyncGenerator<Part> {
  const { source, options, schema, pageBytes, onBytes } = input;
  const [opening, chunks] = await peek(unzipped(input));
  const decoder = new Decoder(
    source,
    { ...options, format: recognizeFormat(source, opening, options?.format) },
    pageBytes,
    schema,
  );
  for await (const chunk of chunks) {
    onBytes?.(chunk.length);
    yield* decoder.push(chunk);
  }
  yield* decoder.push(Buffer.alloc(0), true);
}
