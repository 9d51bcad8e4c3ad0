import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Reach } from '#connectors';
import { Catalogue } from '../catalogue/catalogue.js';
import { SubscriptionRow } from '../catalogue/entities.js';
import { withMember, type MemberRow } from '../catalogue/members.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { StatusService } from './status.service.js';

/** A stall that heals sooner is nobody's business. */
const PATIENCE_MS = 2000;
const RETRY_MS_MAX = 5 * 60_000;
const CALL_MS = 10_000;
const CALLS_AT_ONCE_MAX = 16;

interface Stall {
  nextCallMs: number;
  retryMs: number;
}

/** Calls a subscription's failure webhook once for each stall, and retries until it is answered. */
@Injectable()
export class StallWatcher {
  #stalls = new Map<string, Stall>();
  #calls = 0;

  constructor(
    private readonly catalogue: Catalogue,
    private readonly status: StatusService,
    private readonly settings: OptimizerSettings,
  ) {}

  async check(): Promise<void> {
    const stalls = new Map<string, Stall>();
    const snapshot = await this.catalogue.snapshot();
    for (const group of snapshot.groups.values()) {
      for (const member of group.members.filter(({ hasFailureWebhook }) => hasFailureWebhook)) {
        // The reason for a failure can quote an item.
        if (snapshot.shutOut.has(member.id)) continue;
        const { state, reason } = this.status.of(member, group, snapshot);
        if (state !== 'stalled' && state !== 'failed') {
          if (state !== 'starting' && member.stallId !== null)
            await this.#update(member, { stallId: null, isStallReported: false });
          continue;
        }
        const stall = this.#stalls.get(member.id) ?? { nextCallMs: Date.now() + PATIENCE_MS, retryMs: 1000 };
        stalls.set(member.id, stall);
        if (member.isStallReported || Date.now() < stall.nextCallMs || this.#calls >= CALLS_AT_ONCE_MAX) continue;
        void this.#report(member, stall, {
          subscription: member.origin?.id ?? member.id,
          stream: group.stream.name,
          state,
          reason,
        });
      }
    }
    this.#stalls = stalls;
  }

  async #report(member: MemberRow, stall: Stall, body: object): Promise<void> {
    this.#calls++;
    stall.nextCallMs = Infinity;
    try {
      const stallId = member.stallId ?? randomUUID();
      if (member.stallId === null) await this.#update(member, { stallId });
      const { request } = await this.catalogue.rows.findOneByOrFail(SubscriptionRow, { id: member.id });
      const { ok, status } = await new Reach(this.settings.allowedTargets).fetch(request.failureWebhook ?? '', {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'idempotency-key': stallId },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(CALL_MS),
      });
      if (!ok) throw new Error(`the webhook answered ${status}`);
      await this.#update({ id: member.id, stallId }, { isStallReported: true });
    } catch (error) {
      this.settings.logger.warn(
        { subscription: member.id, reason: (error as Error).message },
        'the failure webhook was not delivered',
      );
      stall.nextCallMs = Date.now() + stall.retryMs;
      stall.retryMs = Math.min(2 * stall.retryMs, RETRY_MS_MAX);
    } finally {
      this.#calls--;
    }
  }

  /** Only if the stall is still the same one. */
  #update({ id, stallId }: Pick<MemberRow, 'id' | 'stallId'>, values: Partial<MemberRow>): Promise<void> {
    return this.catalogue.exclusively(async ({ members }) => {
      const member = members.get(id);
      if (!member || (stallId !== null && member.stallId !== stallId)) return;
      await this.catalogue.change((manager) => manager.update(SubscriptionRow, { id }, values), {
        members: withMember(members, { ...member, ...values }),
      });
    });
  }
}
