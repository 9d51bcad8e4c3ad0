import { decodedFor } from '#containment';
import type { FieldsRead } from '#plan';
import type { FlowEnd } from '#records';
import type { FlowMember, Member } from '../../assignment.js';
import { sideTaskId, type SavedTask } from '../../checkpoint/saved-task.js';
import type { Payload } from '../../reading/payload.js';
import type { SubscriptionTask } from './subscription-task.js';
import { Task, type TaskContext } from './task.js';

/** A side input in the form of a member. `stream` is the number of its scan in the subscription's query. */
type SideInputMember = FlowMember & { readonly stream: number; readonly source: string };

export function sideInputsOf(member: Member): SideInputMember[] {
  const { id, output } = member;
  return (member.kind === 'subscription' ? (member.sides ?? []) : []).map(({ source, start }, i) => ({
    kind: 'forward',
    id: sideTaskId(id, i + 1),
    output,
    starts: [start],
    stream: i + 1,
    source,
  }));
}

/** Reads one of a subscription's side inputs at a position of its own, and hands the items to the subscription. */
export class SideInputTask extends Task<SideInputMember> {
  constructor(
    member: SideInputMember,
    saved: SavedTask,
    context: TaskContext,
    private readonly subscription: SubscriptionTask,
  ) {
    super(member, saved, context);
  }

  override get mainTask(): Task {
    return this.subscription;
  }

  override get isActive(): boolean {
    return this.subscription.reads(this.member.stream);
  }

  needs(): readonly FieldsRead[] {
    return [decodedFor(this.subscription.member.query, this.member.stream)];
  }

  override skipTo(position: number): void {
    this.subscription.noteExpiredSide(position - this.position);
    super.skipTo(position);
  }

  override requireUnambiguous(): void {
    this.subscription.requireUnambiguous(this.member.stream);
  }

  take(payload: Payload): Promise<void> {
    return this.subscription.takeSide(payload, this.member.stream);
  }

  finish({ failure }: FlowEnd): Promise<void> {
    return this.subscription.endStream(this.member.stream, failure);
  }
}
