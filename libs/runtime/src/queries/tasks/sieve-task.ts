import { decodedForSieve } from '#containment';
import { SieveRunner, type Awaitable } from '#operators';
import type { FieldsRead } from '#plan';
import { encodeRows } from '#records';
import type { FlowMember } from '../../assignment.js';
import type { Payload } from '../../reading/payload.js';
import { ForwardTask } from './forward-task.js';

/** Writes a flow with only the items and columns that a sieve asks for. */
export class SieveTask extends ForwardTask<FlowMember & { kind: 'sieve' }> {
  #runner: SieveRunner | undefined;

  override needs(): readonly FieldsRead[] {
    return [decodedForSieve(this.member.sieve)];
  }

  /** The rows that pass the sieve. They are computed once for a record, since other members may start from them. */
  select(payload: Payload): Int32Array {
    const rows =
      payload.selections.get(this.id) ?? this.#sieve.select(payload.batch, this.context.candidates(this, payload));
    payload.selections.set(this.id, rows);
    return rows;
  }

  override take(payload: Payload): Awaitable<void> {
    // A damaged record is forwarded, so the flow goes on for later readers. Only those who need it fail on it.
    if (payload.isDamaged) return super.take(payload);
    const rows = this.select(payload);
    const placed = { batch: this.#sieve.prune(payload.batch, rows), offsets: payload.offsetsOf(rows) };
    const bytes = encodeRows(placed);
    // A binary table or a single item may be smaller in its original form, and is then forwarded as it is.
    if (payload.isOriginal && bytes.length >= (payload.bytes?.length ?? Infinity)) return super.take(payload);
    const fields = this.takeNewPaths();
    this.write(payload.end - payload.first, fields ? encodeRows(placed, { fields }) : bytes);
  }

  get #sieve(): SieveRunner {
    return (this.#runner ??= new SieveRunner(this.member.sieve));
  }
}
