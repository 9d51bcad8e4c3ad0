import type { Awaitable } from '#operators';
import type { FieldsRead } from '#plan';
import { encodeFlowEnd, encodeGap, type FlowEnd, type FlowNotes } from '#records';
import type { FlowMember } from '../assignment.js';
import type { Cargo } from '../cargo.js';
import { Task } from './task.js';

/** Writes a segment of a flow, a record for each that it reads. This one passes them on as they are. */
export class Forwarder<Own extends FlowMember = FlowMember> extends Task<Own> {
  needs(): readonly FieldsRead[] {
    return [];
  }

  override skipTo(position: number): void {
    if (!this.saved.last) this.write(position - this.saved.position, encodeGap());
    super.skipTo(position);
  }

  protected take({ record }: Cargo): Awaitable<void> {
    this.write(record.count, record.bytes);
  }

  protected finish(end: FlowEnd): Awaitable<void> {
    this.close(end);
  }

  protected close(end: FlowEnd): void {
    this.write(0, encodeFlowEnd(end));
    this.markClosed(end.failure);
  }

  protected write(count: number, bytes: Buffer): void {
    const { member, context } = this;
    context.send(member, this.saved.position - member.starts[context.partition], count, bytes);
  }

  /** The stream's paths, if this flow has not passed them all on yet. They then count as sent. */
  protected takeNewPaths(): FlowNotes['fields'] {
    const { fields, size } = this.context.paths();
    if (size === (this.saved.sentPaths ?? 0)) return undefined;
    this.saved.sentPaths = size;
    this.save();
    return fields;
  }
}
