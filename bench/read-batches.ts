import { Readable } from 'node:stream';
import type { Batch } from '#batch';
import { CHUNK_BYTES, readInput, type ReadOptions } from '#formats';

/** Reads bytes into batches, in chunks as large as those that a file is read in. */
export async function* readBatches(bytes: Buffer, format: ReadOptions['format']): AsyncGenerator<Batch> {
  const chunks = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, i) =>
    bytes.subarray(i * CHUNK_BYTES, (i + 1) * CHUNK_BYTES),
  );
  for await (const { batch } of readInput({ source: 'input', chunks: Readable.from(chunks), options: { format } }))
    yield batch;
}

export async function all(batches: AsyncIterable<Batch> | Batch[]): Promise<Batch[]> {
  const list: Batch[] = [];
  for await (const batch of batches) list.push(batch);
  return list;
}
