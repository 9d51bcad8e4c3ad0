import { decodedForSieve } from '#containment';
import { SieveRunner, type Awaitable } from '#operators';
import type { FieldsRead } from '#plan';
import { encodeRows } from '#records';
import type { FlowMember } from '../../assignment.js';
import type { Cargo } from '../cargo.js';
import { Forwarder } from './forwarder.js';

/** Passes on the items and columns that a sieve asks for. */
export class Sifter extends Forwarder<FlowMember & { kind: 'sieve' }> {
  #runner: SieveRunner | undefined;

  override needs(): readonly FieldsRead[] {
    return [decodedForSieve(this.member.sieve)];
  }

  /** Worked out once for a record, also if other members start from it. */
  select(cargo: Cargo): Int32Array {
    const rows = cargo.selections.get(this.id) ?? this.#sieve.select(cargo.batch, this.context.candidates(this, cargo));
    cargo.selections.set(this.id, rows);
    return rows;
  }

  override take(cargo: Cargo): Awaitable<void> {
    // The flow goes on for those who start later. Those who need this record meet the damage themselves.
    if (cargo.isDamaged) return super.take(cargo);
    const rows = this.select(cargo);
    const placed = { batch: this.#sieve.prune(cargo.batch, rows), offsets: cargo.offsetsOf(rows) };
    const bytes = encodeRows(placed);
    // A binary table, or a lone item, can be smaller as it came.
    if (cargo.isOriginal && bytes.length >= (cargo.bytes?.length ?? Infinity)) return super.take(cargo);
    const fields = this.takeNewPaths();
    this.write(cargo.end - cargo.first, fields ? encodeRows(placed, { fields }) : bytes);
  }

  get #sieve(): SieveRunner {
    return (this.#runner ??= new SieveRunner(this.member.sieve));
  }
}
