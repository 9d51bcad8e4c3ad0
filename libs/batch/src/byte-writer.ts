/** Copies shorter than this are quicker in a loop than through a native call. */
const SHORT_COPY_BYTES = 48;

/** Fixed text, prepared for being written four bytes at a time. */
export class Literal {
  readonly length: number;
  readonly words: Int32Array;

  constructor(text: string) {
    const bytes = Buffer.from(`${text}\0\0\0`);
    this.length = bytes.length - 3;
    this.words = Int32Array.from({ length: bytes.length >> 2 }, (_, word) => bytes.readInt32LE(4 * word));
  }
}

/** A growing buffer. Setting `length` back takes the last bytes back. */
export class ByteWriter {
  bytes: Buffer;
  length = 0;
  #view: DataView | undefined;

  constructor(capacity = 256) {
    this.bytes = Buffer.allocUnsafe(capacity);
  }

  #reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(Math.max(this.bytes.length * 2, this.length + count));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.#view = undefined;
  }

  append(source: Uint8Array, start = 0, end = source.length): void {
    this.#reserve(end - start);
    const { bytes } = this;
    if (end - start > SHORT_COPY_BYTES) {
      bytes.set(source.subarray(start, end), this.length);
      this.length += end - start;
      return;
    }
    let at = this.length;
    for (let i = start; i < end; i++) bytes[at++] = source[i];
    this.length = at;
  }

  literal({ words, length }: Literal): void {
    this.#reserve(4 * words.length);
    const view = (this.#view ??= new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length));
    const at = this.length;
    for (let i = 0; i < words.length; i++) view.setInt32(at + 4 * i, words[i], true);
    this.length = at + length;
  }

  text(text: string): void {
    this.#reserve(text.length * 3);
    this.length += this.bytes.write(text, this.length);
  }

  view(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}
