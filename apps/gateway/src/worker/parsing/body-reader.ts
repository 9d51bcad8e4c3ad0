import { CHUNK_BYTES, readInput, type RawInput, type ParsedPart, type SchemaSource } from '#formats';
import type { Append } from '#log';
import type { Remote } from '#threads';
import type { HeldBody } from '../../uploads/held-body.js';

/** The body is read in slices the size of a socket's chunks, or `sentBytes` would run far ahead of the unzipping. */
const SLICE_BYTES = 64 * 1024;

export type RemoteCollector = Remote<RecordCollector>;
export type RemoteBody = Remote<Pick<HeldBody, 'read' | 'growTo'>>;

/** Takes, in the main thread, the records that a worker has made of an upload. */
export interface RecordCollector {
  add(records: Append['records']): void | Promise<void>;
}

/** Reads an upload's body in a worker thread, from its `HeldBody` in the main thread. */
export class BodyReader {
  /** The bytes read so far, as the client sent them. */
  sentBytes = 0;
  /** The bytes read so far, after unzipping the body and any compressed blocks within it. */
  bytes = 0;
  #reportedBytes = 0;
  #refusal: Error | undefined;
  #interruptRead: ((refusal: Error) => void) | undefined;

  constructor(
    private readonly body: RemoteBody,
    readonly takeTurn: () => Promise<void>,
    private readonly schemas: SchemaSource | undefined,
  ) {}

  async *chunks(): AsyncGenerator<Buffer> {
    for (let chunk; (chunk = await this.#read());) {
      for (let start = 0; start < chunk.length; start += SLICE_BYTES) {
        const slice = chunk.subarray(start, start + SLICE_BYTES);
        this.sentBytes += slice.length;
        yield slice;
      }
    }
  }

  /** Parses a document of the body in turns. `checkSize` is called whenever `bytes` has grown, and may throw. */
  async *parts(input: RawInput, checkSize: () => void): AsyncGenerator<ParsedPart> {
    const onBytes = (count: number): void => {
      this.bytes += count;
      checkSize();
      this.#reportExpansion();
    };
    const { schemas, takeTurn } = this;
    for await (const part of readInput({
      ...input,
      schemas,
      pageBytes: CHUNK_BYTES,
      onBytes,
      beforeChunk: takeTurn,
    })) {
      yield part;
      await takeTurn();
      this.#throwIfRefused();
    }
  }

  /** Reads the next chunk. A refusal also ends the wait for a client that has stopped sending, to free its memory. */
  #read(): Promise<Buffer | undefined> {
    this.#throwIfRefused();
    return new Promise((resolve, reject) => {
      this.#interruptRead = reject;
      this.body.read().then(resolve, reject);
    });
  }

  /** Tells the main thread how far the body has expanded. Parsers can't wait here, so a refusal stops them later. */
  #reportExpansion(): void {
    this.#throwIfRefused();
    if (this.bytes < Math.max(this.sentBytes, this.#reportedBytes) + SLICE_BYTES) return;
    this.#reportedBytes = this.bytes;
    this.body.growTo(this.bytes).catch((refusal: Error) => {
      this.#refusal ??= refusal;
      this.#interruptRead?.(this.#refusal);
    });
  }

  #throwIfRefused(): void {
    if (this.#refusal) throw this.#refusal;
  }
}
