/** Copies shorter than this are quicker in a loop than through a native call. */
const SHORT_COPY_BYTES = 48;
const [MINUS, POINT, ZERO] = Buffer.from('-.0');

/**
 * A fixed text, prepared for being written eight bytes at a time, as doubles. That is safe because no eight bytes of
 * UTF-8 spell a NaN, whose bits could change.
 */
export class Literal {
  readonly length: number;
  readonly words: Float64Array;

  constructor(text: string) {
    const bytes = Buffer.from(text + '\0'.repeat(7));
    this.length = bytes.length - 7;
    this.words = Float64Array.from({ length: bytes.length >> 3 }, (_, word) => bytes.readDoubleLE(8 * word));
  }
}

/** A growing buffer. Lowering `length` removes the last bytes. */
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

  #viewWithRoom(count: number): DataView {
    this.#reserve(count);
    return (this.#view ??= new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length));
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

  /**
   * Appends up to 12 bytes by always copying three words, which is quicker than a loop. Returns false, and appends
   * nothing, if the range is longer or the source ends within those words.
   */
  appendShort(source: DataView, sourceBytes: number, start: number, end: number): boolean {
    if (end - start > 12 || start + 12 > sourceBytes) return false;
    const view = this.#viewWithRoom(12);
    const at = this.length;
    view.setInt32(at, source.getInt32(start, true), true);
    view.setInt32(at + 4, source.getInt32(start + 4, true), true);
    view.setInt32(at + 8, source.getInt32(start + 8, true), true);
    this.length = at + end - start;
    return true;
  }

  literal({ words, length }: Literal): void {
    const view = this.#viewWithRoom(8 * words.length);
    const at = this.length;
    for (let i = 0; i < words.length; i++) view.setFloat64(at + 8 * i, words[i], true);
    this.length = at + length;
  }

  text(text: string): void {
    this.#reserve(text.length * 3);
    const { bytes, length } = this;
    let ascii = 0;
    if (text.length <= SHORT_COPY_BYTES)
      for (; ascii < text.length && text.charCodeAt(ascii) < 0x80; ascii++)
        bytes[length + ascii] = text.charCodeAt(ascii);
    this.length += ascii === text.length ? ascii : bytes.write(text, length);
  }

  /** Writes `units / 10 ** places` without an exponent. `units` is a signed whole number of at most 31 bits. */
  decimal(units: number, places = 0): void {
    let rest = Math.abs(units) | 0;
    let digits = 1;
    for (let limit = 10; limit <= rest; limit *= 10) digits++;
    digits = Math.max(digits, places + 1);
    const size = digits + Number(places > 0) + Number(units < 0);
    this.#reserve(size);
    const { bytes } = this;
    bytes[this.length] = MINUS;
    this.length += size;
    for (let place = 0, at = this.length; place < digits; place++) {
      if (place === places && places > 0) bytes[--at] = POINT;
      const tens = (rest / 10) | 0;
      bytes[--at] = ZERO + rest - 10 * tens;
      rest = tens;
    }
  }

  view(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}
