const SLAB_INTS = 16_384;
let slab = new Int32Array(0);
let slabUsed = 0;

/**
 * Allocates zeros. Short arrays share a buffer, because giving an array its own takes microseconds, either at once or
 * at its first `subarray`.
 */
export function newInts(length: number): Int32Array {
  if (length > SLAB_INTS / 16) return new Int32Array(length);
  if (slabUsed + length > slab.length) {
    slab = new Int32Array(SLAB_INTS);
    slabUsed = 0;
  }
  return slab.subarray(slabUsed, (slabUsed += length));
}

/** A growing list of 32-bit integers. Lowering `length` removes the last ones. */
export class IntList {
  values: Int32Array;
  length = 0;

  constructor(capacity = 16) {
    this.values = newInts(capacity);
  }

  reserve(count: number): void {
    if (this.length + count <= this.values.length) return;
    // Nothing past `length` is read before it is written, so it needs no zeros.
    const capacity = Math.max(this.values.length * 4, this.length + count);
    const larger = new Int32Array(Buffer.allocUnsafeSlow(4 * capacity).buffer);
    larger.set(this.values);
    this.values = larger;
  }

  push(value: number): void {
    if (this.length === this.values.length) this.reserve(1);
    this.values[this.length++] = value;
  }

  view(): Int32Array {
    return this.length === this.values.length ? this.values : this.values.subarray(0, this.length);
  }
}
