import { Readable } from 'node:stream';
import { Refusal } from '#control';
import { CHUNK_BYTES, MEGABYTE } from '#formats';
import type { FairShares } from './fair-shares.js';

/** An upload's body in the main thread, from which a worker reads it. Its bytes count against its owner's share. */
export class HeldBody {
  readonly #buffered: Readable;
  readonly #chunks: AsyncIterator<Buffer, undefined>;
  #receivedBytes = 0;
  /** The larger of what has been received and what that has expanded to. */
  #totalBytes = 0;
  #heldBytes = 0;
  #isClosed = false;

  constructor(
    chunks: AsyncIterable<Buffer>,
    private readonly shares: FairShares,
    private readonly owner: string,
  ) {
    this.#buffered = Readable.from(this.#counted(chunks), { objectMode: false, highWaterMark: CHUNK_BYTES });
    this.#chunks = this.#buffered[Symbol.asyncIterator]();
  }

  /** Returns what has arrived since the last call, or undefined at the end. The client waits while nobody reads. */
  async read(): Promise<Buffer | undefined> {
    return (await this.#chunks.next()).value;
  }

  /** Records how large the body is so far. Throws a Refusal if the gateway can't hold that much. */
  growTo(totalBytes: number): void {
    const addedBytes = totalBytes - this.#totalBytes;
    if (addedBytes <= 0 || this.#isClosed) return;
    const { shareMax } = this.shares;
    if (this.#heldBytes + addedBytes > shareMax)
      throw new Refusal(
        413,
        `This gateway's memory lets a request bring at most ${Math.floor(shareMax / MEGABYTE)} MB at once. Send less, or ask the operator for a higher --memory-megabytes.`,
      );
    if (!this.shares.take(this.owner, addedBytes))
      throw new Refusal(429, 'The gateway is taking in all that it can hold. Try again shortly.');
    this.#heldBytes += addedBytes;
    this.#totalBytes = totalBytes;
  }

  /** Gives back the bytes counted so far, for when they are no longer in memory. */
  free(): void {
    this.shares.giveBack(this.owner, this.#heldBytes);
    this.#heldBytes = 0;
  }

  close(): void {
    this.#isClosed = true;
    this.#buffered.destroy();
    this.free();
  }

  async *#counted(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      this.growTo((this.#receivedBytes += chunk.length));
      yield chunk;
    }
  }
}
