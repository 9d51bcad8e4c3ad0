import { Refusal } from '#control';
import { MEGABYTE } from '#formats';

/** `what` starts the sentence that refuses too much. */
export async function readAll(body: AsyncIterable<Uint8Array>, bytesMax: number, what: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    if ((size += chunk.length) > bytesMax)
      throw new Refusal(413, `${what} can have at most ${bytesMax / MEGABYTE} MB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
