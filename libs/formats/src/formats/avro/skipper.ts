import { isUtf8 } from 'node:buffer';
import { INPUT_LIMITS, isTooDense, TOO_DENSE } from '../../limits.js';
import { AvroCursor, AvroError } from './cursor.js';
import { DECIMAL_BYTES_MAX } from './logical-types.js';
import type { AvroType } from './types.js';

/** Checking a longer string is quicker through a native call. */
const SHORT_STRING_BYTES = 128;

/** Passes over values and checks them, so that a record's faults are the same whichever of its fields are read. */
export class Skipper extends AvroCursor {
  #values = 0;

  /** Returns the bytes of the record that `pass` goes over. */
  record(pass: () => void): Buffer {
    const start = this.at;
    this.#values = 0;
    pass();
    if (isTooDense(this.#values, this.at - start)) throw new AvroError(`the record ${TOO_DENSE}.`);
    return this.bytes.subarray(start, this.at);
  }

  /** Reads a union's index and returns that branch. Any other type is returned as it is. */
  branch(type: AvroType): AvroType {
    if (!type.isUnion) return type;
    const index = this.long();
    if (index < 0 || index >= type.parts.length) throw new AvroError(`a union has no branch ${index}.`);
    return type.parts[index];
  }

  pass(declared: AvroType, depth: number): void {
    const type = this.branch(declared);
    switch (type.encoding) {
      case 'null':
      case 'float':
      case 'double':
        return void this.skip(type.width);
      case 'long':
        return this.skipLong();
      case 'int':
        return this.#passInt();
      case 'string':
        return this.#passString();
      case 'record':
        this.enter(type.parts.length, depth);
        return this.passFields(type, 0, type.parts.length, depth + 1);
      case 'array':
      case 'map':
        return this.#passMembers(type, depth);
      default:
        return this.#passRare(type);
    }
  }

  /** Passes a range of a record's fields in compiled runs, since nearly all of an alert is numbers, flags and nulls. */
  passFields(record: AvroType, from: number, to: number, depth: number): void {
    if (from === to) return;
    for (const run of record.runsOf(from, to)) {
      const end = run.passQuickly(this.bytes, this.at);
      if (end >= 0) this.at = end;
      else for (const field of run.fields) this.pass(field, depth);
    }
  }

  #passInt(): void {
    const value = this.long();
    if (value !== (value | 0)) throw new AvroError('an int has more than 32 bits.');
  }

  #passString(): void {
    const start = this.skip(this.long());
    const { bytes, at: end } = this;
    let at = start;
    if (end - start <= SHORT_STRING_BYTES) while (at < end && bytes[at] < 0x80) at++;
    if (at < end && !isUtf8(bytes.subarray(at, end))) throw new AvroError('a string is not UTF-8.');
  }

  #passMembers({ encoding, parts: [member] }: AvroType, depth: number): void {
    for (let count; (count = this.blockCount()) > 0;) {
      this.enter(count, depth);
      if (encoding === 'array' && member.width >= 0) this.skip(count * member.width);
      else
        for (; count > 0; count--) {
          if (encoding === 'map') this.#passString();
          this.pass(member, depth + 1);
        }
    }
  }

  #passRare({ encoding, size }: AvroType): void {
    if (encoding === 'fixed') this.skip(size);
    else if (encoding === 'boolean') {
      if (this.bytes[this.skip(1)] > 1) throw new AvroError('a boolean is neither 0 nor 1.');
    } else if (encoding === 'enum') {
      const index = this.long();
      if (index < 0 || index >= size) throw new AvroError(`an enum has no symbol ${index}.`);
    } else {
      const length = this.long();
      if (encoding === 'decimal' && length > DECIMAL_BYTES_MAX)
        throw new AvroError(`a decimal has more than ${DECIMAL_BYTES_MAX} bytes.`);
      this.skip(length);
    }
  }

  /** Counts the values of a record, or of a block of members, against the limits. */
  enter(values: number, depth: number): void {
    const { nesting, valuesPerItem } = INPUT_LIMITS;
    if (depth >= nesting) throw new AvroError(`the record nests more than ${nesting} levels deep.`);
    if ((this.#values += values) > valuesPerItem)
      throw new AvroError(`the record has more than ${valuesPerItem} values.`);
  }
}
