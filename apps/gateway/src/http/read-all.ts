import { Refusal } from '#control';
import { MEGABYTE } from '#formats';

/** Reads a whole body into memory. `what` is the subject of the message that refuses a body above `bytesMax`. */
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
