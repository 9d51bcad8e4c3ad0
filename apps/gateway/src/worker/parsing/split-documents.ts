import { Readable } from 'node:stream';
import { Refusal } from '#control';
import { MEGABYTE } from '#formats';
import { readAll } from '../../http/read-all.js';

const BYTES_MAX = 16 * MEGABYTE;

/** Yields the chunks of each document in a body. Without `lengths`, the whole body is one document. */
export async function* splitDocuments(
  chunks: AsyncIterable<Buffer>,
  lengths: readonly number[] | undefined,
): AsyncGenerator<AsyncIterable<Buffer>, void, void> {
  if (!lengths) return yield chunks;
  const body = await readAll(chunks, BYTES_MAX, 'A body of several documents');
  const sum = lengths.reduce((a, b) => a + b, 0);
  if (sum !== body.length)
    throw new Refusal(400, `The documents' lengths add up to ${sum} bytes, but the body has ${body.length}.`);
  let at = 0;
  for (const length of lengths) yield Readable.from([body.subarray(at, (at += length))]);
}
