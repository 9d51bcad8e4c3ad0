import type { OnReadOpts } from 'node:net';
import { allocateBulk } from '#threads';

const LENGTH_BYTES = 4;
/** The limit is several times what a fetch asks for, and above the largest message that is read. */
const ANSWER_BYTES_MAX = 512 * 2 ** 20;
const SMALL_READ_BYTES = 16 * 1024;

interface Listener {
  onBytes(): void;
  /** Receives one whole answer, which starts with its four bytes of length. */
  onFrame(frame: Buffer): void;
  onFault(reason: string): void;
}

/** Splits a socket's bytes into Kafka's answers. A large answer is read straight into its own Buffer, with no copy. */
export class AnswerFrames implements OnReadOpts {
  readonly #length = Buffer.alloc(LENGTH_BYTES);
  readonly #smallRead = Buffer.allocUnsafe(SMALL_READ_BYTES);
  /** The Buffer that is being filled: first the next answer's length, and then that answer. */
  #target: Buffer = this.#length;
  #filled = 0;

  constructor(private readonly listener: Listener) {}

  /** Gives the socket the Buffer for its next read. */
  readonly buffer = (): Buffer =>
    this.#target.length - this.#filled > SMALL_READ_BYTES ? this.#target.subarray(this.#filled) : this.#smallRead;

  /** Takes what the socket has read, and returns whether the socket should go on reading. */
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
