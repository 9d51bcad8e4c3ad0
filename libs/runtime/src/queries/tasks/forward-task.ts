import type { Awaitable } from '#operators';
import type { FieldsRead } from '#plan';
import { encodeFlowEnd, encodeGap, encodeRows, type FlowEnd, type FlowNotes } from '#records';
import type { FlowMember } from '../../assignment.js';
import type { Payload } from '../../reading/payload.js';
import { Task } from './task.js';

/** Writes a segment of a flow, one record for each that it reads. This class copies them; subclasses transform them. */
export class ForwardTask<Own extends FlowMember = FlowMember> extends Task<Own> {
  needs(): readonly FieldsRead[] {
    return [];
  }

  override skipTo(position: number): void {
    if (!this.saved.last) this.write(position - this.position, encodeGap());
    super.skipTo(position);
  }

  take(payload: Payload): Awaitable<void> {
    this.write(payload.end - payload.first, payload.bytes ?? this.#encodePart(payload));
  }

  finish(end: FlowEnd): Awaitable<void> {
    this.close(end);
  }

  protected close(end: FlowEnd): void {
    this.write(0, encodeFlowEnd(end));
    this.markClosed(end.failure);
  }

  protected write(count: number, bytes: Buffer): void {
    this.writes.addRecord({ first: this.position - this.member.starts[this.context.partition], count, bytes });
  }

  /** Returns the stream's paths if the flow has not yet passed them all on, and counts them as sent. */
  protected takeNewPaths(): FlowNotes['fields'] {
    const { fields, size } = this.context.paths();
    if (size === (this.saved.sentPaths ?? 0)) return undefined;
    this.saved.sentPaths = size;
    this.save();
    return fields;
  }

  /** Encodes part of a record. A flow starts within one when an edited subscription's former query stopped there. */
  #encodePart(payload: Payload): Buffer {
    const { batch } = payload;
    return encodeRows(
      { batch, offsets: payload.offsetsOf(Int32Array.from(batch.bases.keys())) },
      { fields: this.takeNewPaths() },
    );
  }
}
