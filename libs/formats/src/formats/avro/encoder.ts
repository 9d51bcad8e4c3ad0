import { ByteWriter, type Numeric } from '#batch';

/** Zigzag coding doubles a number, which is exact below this. */
const SMALL_END = 2 ** 52;

/** Writes Avro's binary encoding. */
export class Encoder extends ByteWriter {
  readonly #scratch = Buffer.alloc(10);

  byte(value: number): void {
    this.#scratch[0] = value;
    this.append(this.#scratch, 0, 1);
  }

  long(value: Numeric): void {
    if (typeof value === 'bigint' || Math.abs(value) >= SMALL_END) return this.#largeLong(BigInt(value));
    let coded = value < 0 ? -2 * value - 1 : 2 * value;
    for (; coded >= 0x80; coded = Math.floor(coded / 0x80)) this.byte(0x80 + (coded % 0x80));
    this.byte(coded);
  }

  float(value: number): void {
    this.append(this.#scratch, 0, this.#scratch.writeFloatLE(value));
  }

  double(value: number): void {
    this.append(this.#scratch, 0, this.#scratch.writeDoubleLE(value));
  }

  /** Writes the bytes after their length. */
  sized(bytes: Buffer): void {
    this.long(bytes.length);
    this.append(bytes);
  }

  #largeLong(value: bigint): void {
    let coded = (value << 1n) ^ (value >> 63n);
    for (; coded >= 0x80n; coded >>= 7n) this.byte(0x80 + Number(coded & 0x7fn));
    this.byte(Number(coded));
  }
}
