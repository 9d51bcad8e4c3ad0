import { decodedForSieve } from '#containment';
import { SieveRunner, type Awaitable } from '#operators';
import type { FieldsRead } from '#plan';
import { encodeRows } from '#records';
import type { FlowMember } from '../../assignment.js';
import type { Payload } from '../payload.js';
import { ForwardTask } from './forward-task.js';

/** Passes on the items and columns that a sieve asks for. */
export class SieveTask extends ForwardTask<FlowMember & { kind: 'sieve' }> {
  #runner: SieveRunner | undefined;

  override needs(): readonly FieldsRead[] {
    return [decodedForSieve(this.member.sieve)];
  }

  /** Worked out once for a record, also if other members start from it. */
  select(payload: Payload): Int32Array {
    const rows =
      payload.selections.get(this.id) ?? this.#sieve.select(payload.batch, this.context.candidates(this, payload));
    payload.selections.set(this.id, rows);
    return rows;
  }

  override take(payload: Payload): Awaitable<void> {
    // The flow goes on for those who start later. Those who need this record meet the damage themselves.
    if (payload.isDamaged) return super.take(payload);
    const rows = this.select(payload);
    const placed = { batch: this.#sieve.prune(payload.batch, rows), offsets: payload.offsetsOf(rows) };
    const bytes = encodeRows(placed);
    // A binary table, or a lone item, can be smaller as it came.
    if (payload.isOriginal && bytes.length >= (payload.bytes?.length ?? Infinity)) return super.take(payload);
    const fields = this.takeNewPaths();
    this.write(payload.end - payload.first, fields ? encodeRows(placed, { fields }) : bytes);
  }

  get #sieve(): SieveRunner {
    return (this.#runner ??= new SieveRunner(this.member.sieve));
  }
}
