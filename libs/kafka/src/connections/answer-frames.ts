import type { OnReadOpts } from 'node:net';
import { allocateBulk } from '#threads';

const LENGTH_BYTES = 4;
/** Several times what a fetch asks for, and above the largest message that is read. */
const ANSWER_BYTES_MAX = 512 * 2 ** 20;
const SMALL_READ_BYTES = 16 * 1024;

interface Listener {
  onBytes(): void;
  /** The frame starts with its length. */
  onFrame(frame: Buffer): void;
  onFault(reason: string): void;
}

/** Cuts what a socket brings into Kafka's answers. The socket reads a large one right into its place, with no copy. */
export class AnswerFrames implements OnReadOpts {
  readonly #length = Buffer.alloc(LENGTH_BYTES);
  readonly #smallRead = Buffer.allocUnsafe(SMALL_READ_BYTES);
  /** What is being filled: the next answer's length, and then that answer. */
  #target: Buffer = this.#length;
  #filled = 0;

  constructor(private readonly listener: Listener) {}

  /** Where the socket is to put what it reads next. */
  readonly buffer = (): Buffer =>
    this.#target.length - this.#filled > SMALL_READ_BYTES ? this.#target.subarray(this.#filled) : this.#smallRead;

  /** Returns whether to read on. */
  readonly callback = (count: number, buffer: Uint8Array): boolean => {
    this.listener.onBytes();
    if (buffer !== this.#smallRead) return this.#advance(count);
    for (let at = 0; at < count;) {
      const copied = this.#smallRead.copy(this.#target, this.#filled, at, count);
      at += copied;
      if (!this.#advance(copied)) return false;
    }
    return true;
  };

  #advance(count: number): boolean {
    this.#filled += count;
    if (this.#filled < this.#target.length) return true;
    if (this.#target === this.#length) return this.#startFrame(this.#length.readUInt32BE());
    const frame = this.#target;
    this.#target = this.#length;
    this.#filled = 0;
    this.listener.onFrame(frame);
    return true;
  }

  #startFrame(length: number): boolean {
    if (length > ANSWER_BYTES_MAX) {
      this.listener.onFault("its answer is not a Kafka broker's");
      return false;
    }
    this.#target = allocateBulk(LENGTH_BYTES + length);
    this.#target.writeUInt32BE(length);
    return this.#advance(0);
  }
}
