import { Injectable } from '@nestjs/common';
import { Refusal, type Caller } from '#control';
import { Metastore, type Snapshot } from '../../store/index.js';
import { resultQuotaOf } from '../rules/grants.js';
import { GIGABYTE, RESULT_QUOTA_ADVICE } from '../rules/quotas.js';
import type { ResultAccount } from './result-account.js';
import { ResultMeter } from './result-meter.js';

/**
 * The share of the quota that an owner's subscriptions may store on top of it, in equal parts. So a subscription with
 * rare results goes on when a busy one has filled the quota.
 */
const MARGIN = 0.01;
/** How often the results of an owner who is past the quota are measured, to see whether retention has made room. */
const AGE_MS_MAX = 2000;

/** The running subscriptions that have used up their part of the margin. */
function heaviestOf({ growth, topics }: ResultAccount, quotaBytes: number): string[] {
  const allowance = (MARGIN * quotaBytes) / topics.size;
  return [...growth].flatMap(([{ member }, bytes]) => (bytes > allowance && !member.isOverQuota ? member.id : []));
}

/** Holds owners to the quota "resultGigabytes". It pauses subscriptions and refuses new ones, but removes nothing. */
@Injectable()
export class ResultQuotaService {
  constructor(
    private readonly metastore: Metastore,
    private readonly meter: ResultMeter,
  ) {}

  /** Refuses a new subscription if its owner is past the quota. It asks no broker, so it may run under the lock. */
  requireRoom({ owner, quotas: { resultGigabytes } }: Caller, { members }: Snapshot): void {
    if (resultGigabytes === undefined) return;
    const gigabytes = this.meter.bytesOf(owner ?? null, members) / GIGABYTE;
    if (gigabytes > resultGigabytes)
      throw new Refusal(
        403,
        `The token's quota "resultGigabytes" is ${resultGigabytes}, and "${owner}" has ${Number(gigabytes.toPrecision(4))}. ${RESULT_QUOTA_ADVICE}`,
      );
  }

  async enforce(): Promise<void> {
    await this.meter.measure((await this.metastore.snapshot()).members);
    const snapshot = await this.metastore.snapshot();
    const pausing: string[] = [];
    const resuming: string[] = [];
    for (const [owner, account] of this.meter.accounts(snapshot.members)) {
      const quotaBytes = resultQuotaOf(owner, snapshot) * GIGABYTE;
      if (account.bytes > quotaBytes) {
        account.expire(AGE_MS_MAX);
        pausing.push(...heaviestOf(account, quotaBytes));
      } else if (account.isMeasured) {
        account.growth.clear();
        resuming.push(...account.paused);
      }
    }
    await this.#mark(pausing, true);
    await this.#mark(resuming, false);
  }

  /** The mark is stored, so that after a restart nothing writes until the results have been measured again. */
  async #mark(ids: readonly string[], isOverQuota: boolean): Promise<void> {
    if (ids.length > 0) await this.metastore.exclusively(() => this.metastore.updateMembers(ids, { isOverQuota }));
  }
}
