import { INPUT_LIMITS, ITEM_SIZE, MEGABYTE } from '../../limits.js';
import { AvroError, IncompleteAvro } from './cursor.js';
import { Skipper } from './skipper.js';

/** An unfinished piece is read again with each chunk. After this many reread bytes, it must grow by half first. */
const REREAD_BYTES_MAX = 32 * MEGABYTE;
/** The allowance for the lengths and markers around an item of the largest size. */
const FRAMING_BYTES = 64;
/** When a piece spans two chunks, this much more of the second is copied than the piece is known to need. */
const SEAM_BYTES = 16 * 1024;

/** An asynchronous step. Readers yield it instead of awaiting it, so that earlier records can go on meanwhile. */
export type Wait = () => Promise<void>;
export type Waiting<Result> = Generator<Wait, Result, void>;

export function* awaiting<Result>(start: () => Promise<Result>): Waiting<Result> {
  let result: Result | undefined;
  yield async () => void (result = await start());
  return result as Result;
}

/** Hands out an input's bytes piece by piece, wherever its chunks are cut. */
export class ChunkFeed {
  #cursor = new Skipper(Buffer.alloc(0));
  #dropped = 0;
  /** Set while the cursor's bytes end with a copy of this chunk's start, which begins at the offset `at`. */
  #seam: { readonly chunk: Buffer; readonly at: number } | undefined;

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  /** How many bytes have been taken. */
  get offset(): number {
    return this.#dropped + this.#cursor.at;
  }

  /** Returns the next byte without consuming it, or undefined at the end. */
  *peek(): Waiting<number | undefined> {
    if (this.#cursor.at === this.#cursor.bytes.length) yield () => this.#fill(1);
    return this.#cursor.bytes.at(this.#cursor.at);
  }

  /** Calls `read` until there are enough bytes for it. `piece` is the name that errors give those bytes. */
  *take<Result>(piece: string, read: (cursor: Skipper) => Result): Waiting<Result> {
    for (let reread = 0; ;) {
      const start = this.#cursor.at;
      let needed: number;
      try {
        const result = read(this.#cursor);
        requireWithinLimit(piece, this.#cursor.at - start);
        this.#leaveSeam();
        return result;
      } catch (error) {
        this.#cursor.at = start;
        if (!(error instanceof IncompleteAvro)) throw error;
        needed = error.needed - start;
      }
      requireWithinLimit(piece, needed);
      if (this.#seam) {
        this.#cursor = new Skipper(
          Buffer.concat([this.#cursor.bytes.subarray(0, this.#seam.at), this.#seam.chunk]),
          start,
        );
        this.#seam = undefined;
        continue;
      }
      const awaited = (reread += needed) > REREAD_BYTES_MAX && reread > needed ? 1.5 * needed : needed;
      yield () => this.#fill(awaited);
      if (this.#cursor.bytes.length < needed) throw new AvroError(`the input ends inside ${piece}. It is cut off.`);
    }
  }

  async #fill(count: number): Promise<void> {
    const { bytes, at } = this.#cursor;
    const gathered = at < bytes.length ? [bytes.subarray(at)] : [];
    let size = bytes.length - at;
    while (size < count) {
      const next = await this.chunks.next();
      if (next.done) break;
      gathered.push(next.value);
      size += next.value.length;
    }
    this.#dropped += at;
    const chunk = gathered[gathered.length - 1];
    const joined = Math.min(size, Math.ceil(count) + SEAM_BYTES);
    if (gathered.length > 1 && joined < size) this.#seam = { chunk, at: size - chunk.length };
    this.#cursor = new Skipper(gathered.length === 1 ? chunk : Buffer.concat(gathered, joined));
  }

  #leaveSeam(): void {
    const seam = this.#seam;
    const { at } = this.#cursor;
    if (!seam || at < seam.at) return;
    this.#dropped += seam.at;
    this.#cursor = new Skipper(seam.chunk, at - seam.at);
    this.#seam = undefined;
  }
}

function requireWithinLimit(piece: string, bytes: number): void {
  if (bytes <= INPUT_LIMITS.itemBytes + FRAMING_BYTES) return;
  throw new AvroError(`${piece} is larger than the limit of ${ITEM_SIZE}, or is damaged.`);
}
