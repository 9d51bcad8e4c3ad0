import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Reach } from '#connectors';
import type { SubscriptionInfo } from '#control';
import { nextAttemptMs, postWebhook, ReceiverGone, Undeliverable } from '#notify';
import { OptimizerSettings } from '../../common/index.js';
import { groupOfMember, Metastore, SubscriptionRow, type MemberRow, type Snapshot } from '../../store/index.js';
import { StatusService } from './status.service.js';

/** The webhook is not told of a stall that heals within this time. */
const PATIENCE_MS = 2000;
const CALLS_AT_ONCE_MAX = 16;
/** Each check looks at this many subscriptions, and the next goes on with the following ones. */
const SUBSCRIPTIONS_PER_CHECK = 5000;

/** A stall that the webhook has yet to hear of. */
interface Stall {
  nextCallMs: number;
  attempts: number;
}

interface Notice extends Pick<SubscriptionInfo, 'state' | 'reason' | 'stream'> {
  readonly subscription: string;
}

function isStall(state: Notice['state']): boolean {
  return state === 'stalled' || state === 'failed';
}

/** Calls a subscription's failure webhook once for each stall. It retries as a delivery does. */
@Injectable()
export class StallWatcher {
  readonly #stalls = new Map<string, Stall>();
  /** The subscriptions that the present pass has yet to look at. */
  #unseen: Iterator<MemberRow, undefined> | undefined;
  #calls = 0;

  constructor(
    private readonly metastore: Metastore,
    private readonly status: StatusService,
    private readonly settings: OptimizerSettings,
  ) {}

  async check(): Promise<void> {
    const snapshot = await this.metastore.snapshot();
    for (const id of this.#nextWatched(snapshot)) {
      const member = snapshot.members.get(id);
      if (member) await this.#look(member, snapshot);
    }
    this.#callDue(await this.metastore.snapshot());
  }

  #callDue(snapshot: Snapshot): void {
    for (const [id, stall] of this.#stalls) {
      if (this.#calls >= CALLS_AT_ONCE_MAX) break;
      if (Date.now() < stall.nextCallMs) continue;
      const member = snapshot.members.get(id);
      const notice = member && !member.isStallReported && this.#noticeOf(member, snapshot);
      if (notice && isStall(notice.state)) void this.#report(member, stall, notice);
      else this.#stalls.delete(id);
    }
  }

  #nextWatched({ members }: Snapshot): string[] {
    const ids: string[] = [];
    this.#unseen ??= members.values();
    for (let count = 0; this.#unseen && count < SUBSCRIPTIONS_PER_CHECK; count++) {
      const member: MemberRow | undefined = this.#unseen.next().value;
      if (!member) this.#unseen = undefined;
      else if (member.hasFailureWebhook) ids.push(member.id);
    }
    return ids;
  }

  /** The webhook's body. A subscription that is shut out gets none, since a failure's reason can quote an item. */
  #noticeOf(member: MemberRow, snapshot: Snapshot): Notice | undefined {
    const group = groupOfMember(member.id, snapshot);
    if (!group || snapshot.shutOut.has(member.id)) return undefined;
    const { state, reason } = this.status.of(member, group, snapshot);
    return { subscription: member.origin?.id ?? member.id, stream: group.stream.name, state, reason };
  }

  async #look(member: MemberRow, snapshot: Snapshot): Promise<void> {
    const { id, stallId, isStallReported } = member;
    const state = this.#noticeOf(member, snapshot)?.state;
    if (state && isStall(state)) {
      if (!isStallReported && !this.#stalls.has(id))
        this.#stalls.set(id, { nextCallMs: Date.now() + PATIENCE_MS, attempts: 0 });
      return;
    }
    this.#stalls.delete(id);
    if (state && state !== 'starting' && stallId !== null)
      await this.#update(member, { stallId: null, isStallReported: false });
  }

  async #report(member: MemberRow, stall: Stall, notice: Notice): Promise<void> {
    this.#calls++;
    stall.nextCallMs = Infinity;
    try {
      const stallId = member.stallId ?? randomUUID();
      if (member.stallId === null) await this.#update(member, { stallId });
      await this.#call(member, stallId, notice);
      await this.#update({ id: member.id, stallId }, { isStallReported: true });
      this.#stalls.delete(member.id);
    } catch (error) {
      this.#warn(member, error);
      stall.nextCallMs = nextAttemptMs(++stall.attempts, error);
    } finally {
      this.#calls--;
    }
  }

  /** Calls the webhook. It throws only if another attempt is worth making. */
  async #call(member: MemberRow, stallId: string, notice: Notice): Promise<void> {
    const { request } = await this.metastore.rows.findOneByOrFail(SubscriptionRow, { id: member.id });
    try {
      await postWebhook(new Reach(this.settings.allowedTargets), request.failureWebhook ?? '', {
        headers: { 'content-type': 'application/json', 'idempotency-key': stallId },
        body: JSON.stringify(notice),
      });
    } catch (error) {
      if (!(error instanceof Undeliverable || error instanceof ReceiverGone)) throw error;
      this.#warn(member, error);
    }
  }

  #warn({ id }: MemberRow, error: unknown): void {
    const about = { subscription: id, reason: (error as Error).message };
    this.settings.logger.warn(about, 'the failure webhook was not delivered');
  }

  /** Updates a subscription's row, unless another stall has begun meanwhile. */
  #update({ id, stallId }: Pick<MemberRow, 'id' | 'stallId'>, values: Partial<MemberRow>): Promise<void> {
    return this.metastore.exclusively(async ({ members }) => {
      const member = members.get(id);
      if (member && (stallId === null || member.stallId === stallId)) await this.metastore.updateMembers([id], values);
    });
  }
}
