import { INPUT_LIMITS, MEGABYTE } from '../limits.js';
import { AvroError, Unfinished } from './cursor.js';
import { Skipper } from './skipper.js';

/** What is unfinished is read again with each chunk. Once that has cost this much, it has to grow by half first. */
const REREAD_BYTES_MAX = 32 * MEGABYTE;
/** For the lengths and marks around an item of the largest size. */
const FRAMING_BYTES = 64;
/** How much more of the next chunk than an unfinished piece is known to need is copied to it. */
const SEAM_BYTES = 16 * 1024;

/** Something to wait for. Readers yield it, so that the records before it can go on meanwhile. */
export type Wait = () => Promise<void>;
export type Waiting<Result> = Generator<Wait, Result, void>;

export function* awaiting<Result>(start: () => Promise<Result>): Waiting<Result> {
  let result: Result | undefined;
  yield async () => void (result = await start());
  return result as Result;
}

/** An input's bytes, taken piece by piece however its chunks are cut. */
export class Feed {
  #cursor = new Skipper(Buffer.alloc(0));
  #dropped = 0;
  /** The cursor's bytes end with a copy of this chunk's start, from `at` on. */
  #seam: { readonly chunk: Buffer; readonly at: number } | undefined;

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  /** How many bytes have been taken. */
  get offset(): number {
    return this.#dropped + this.#cursor.at;
  }

  /** The next byte, which stays. Undefined at the end. */
  *peek(): Waiting<number | undefined> {
    if (this.#cursor.at === this.#cursor.bytes.length) yield () => this.#fill(1);
    return this.#cursor.bytes.at(this.#cursor.at);
  }

  /** Tries `read` until there are enough bytes for it. `piece` is what errors call them. */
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
        if (!(error instanceof Unfinished)) throw error;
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
  throw new AvroError(`${piece} is larger than the limit of ${INPUT_LIMITS.itemBytes / MEGABYTE} MB, or is damaged.`);
}
