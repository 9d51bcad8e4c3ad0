/** Thrown for a fault in Avro data or in a schema. The catcher adds the place. */
export class AvroError extends Error {}

/** Thrown when the bytes end before the value that is being read. */
export class IncompleteAvro extends AvroError {
  /** The least length that the bytes must have for the reading to get further. */
  readonly needed: number;

  constructor(needed: number) {
    // This error is thrown at the end of every chunk, and a stack trace would take longer than many a record.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super('a value runs past the end of its data.');
    Error.stackTraceLimit = stackTraceLimit;
    this.needed = needed;
  }
}

const LONG_BYTES_MAX = 10;
/** A number of up to this many bytes has at most 49 bits, which a double holds exactly. */
export const EXACT_BYTES = 7;

/** Reads Avro's binary encoding, in which whole numbers are zigzag-coded in groups of seven bits. */
export class AvroCursor {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
  ) {}

  /** Reads an int or a long as the nearest double. */
  long(): number {
    const { bytes, at: start } = this;
    if (bytes[start] < 0x80) {
      this.at++;
      return (bytes[start] >> 1) ^ -(bytes[start] & 1);
    }
    this.skipLong();
    if (this.at - start > EXACT_BYTES) return Number(exactLong(bytes, start));
    let coded = 0;
    for (let at = this.at - 1; at >= start; at--) coded = coded * 0x80 + (bytes[at] & 0x7f);
    return coded % 2 === 0 ? coded / 2 : -(coded + 1) / 2;
  }

  skipLong(): void {
    const { bytes, at: start } = this;
    let at = start;
    while (bytes[at] >= 0x80 && at - start < LONG_BYTES_MAX - 1) at++;
    if (at >= bytes.length) throw new IncompleteAvro(at + 1);
    if (at - start === LONG_BYTES_MAX - 1 && bytes[at] > 1) throw new AvroError('a number has more than 64 bits.');
    this.at = at + 1;
  }

  /** Returns where the skipped bytes start. */
  skip(count: number): number {
    const start = this.at;
    if (count < 0) throw new AvroError('a length is negative.');
    if (count > this.bytes.length - start) throw new IncompleteAvro(start + count);
    this.at += count;
    return start;
  }

  /** Reads `count` bytes. Without a count, it reads their length first. */
  take(count = this.long()): Buffer {
    return this.bytes.subarray(this.skip(count), this.at);
  }

  /** Reads the count of an array's or map's next block, which is 0 at the end. A size follows a negative count. */
  blockCount(): number {
    const count = this.long();
    if (count < 0) this.skipLong();
    return Math.abs(count);
  }
}

/** Decodes a long with every digit. A cursor must have checked it before. */
export function exactLong(bytes: Buffer, start: number): bigint {
  let low = 0;
  let high = 0;
  for (let at = start, weight = 1; at === start || bytes[at - 1] >= 0x80; at++, weight *= 0x80) {
    if (at - start < EXACT_BYTES) low += (bytes[at] & 0x7f) * weight;
    else high |= (bytes[at] & 0x7f) << (7 * (at - start - EXACT_BYTES));
  }
  // Halving takes off the sign's bit.
  const size = (BigInt(high) << 48n) | BigInt(Math.floor(low / 2));
  return bytes[start] & 1 ? ~size : size;
}
