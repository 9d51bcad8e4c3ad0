import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Log } from '#log';
import { MemberIndex, ReportCache } from '../../store/index.js';
import { ResultAccount, type StoredResults } from './result-account.js';

const MEASUREMENTS_AT_ONCE_MAX = 250;
/** How many idle topics one round measures. This bounds what an idle hub asks of its brokers. */
const AGED_PER_ROUND_MAX = 50;
/** A measurement that takes longer counts in a later round, so that one slow site delays no other. */
const ROUND_MS_MAX = 250;
const AGE_MS_MAX = 60_000;

type Queue = 'written' | 'aged';

/** Measures each owner's stored results. It asks the log for a size when peers report new results, and else rarely. */
@Injectable()
export class ResultMeter {
  /** The accounts by owner, in the order in which the owners are served next. */
  readonly #accounts = new Map<string | null, ResultAccount>();
  readonly #measuring = new Set<StoredResults>();
  #members: MemberIndex | undefined;

  constructor(
    private readonly reports: ReportCache,
    private readonly log: Log,
  ) {}

  /** The account of each owner who has subscriptions. `members` must be those of the latest snapshot. */
  accounts(members: MemberIndex): ReadonlyMap<string | null, ResultAccount> {
    if (members !== this.#members) this.#follow(members);
    return this.#accounts;
  }

  /** An owner's bytes as last measured, without the subscriptions that have left `members`. */
  bytesOf(owner: string | null, members: MemberIndex): number {
    const stored = [...(this.#accounts.get(owner)?.topics.values() ?? [])];
    return stored.reduce((sum, { member, bytes = 0 }) => sum + (members.has(member.id) ? bytes : 0), 0);
  }

  /** Runs one round of measurements. It calls the log, so it must not run under the metastore's lock. */
  async measure(members: MemberIndex): Promise<void> {
    const accounts = this.accounts(members);
    for (const id of this.reports.takeWriters()) {
      const member = members.get(id);
      if (member) accounts.get(member.owner)?.noteWrite(member.results);
    }
    for (const account of accounts.values()) account.expire(AGE_MS_MAX);
    const started = [...this.#start('written', Infinity), ...this.#start('aged', AGED_PER_ROUND_MAX)];
    await Promise.race([Promise.all(started), setTimeout(ROUND_MS_MAX, undefined, { ref: false })]);
  }

  /** Starts measurements, one for each owner in turn, so that an owner with many subscriptions delays no other. */
  #start(queue: Queue, countMax: number): Promise<void>[] {
    const started: Promise<void>[] = [];
    const waiting = [...this.#accounts]
      .filter(([, account]) => account[queue].size > 0)
      .map(([owner, account]) => ({ owner, account, due: account[queue].values() }));
    for (const next of waiting) {
      if (started.length >= countMax || this.#measuring.size >= MEASUREMENTS_AT_ONCE_MAX) break;
      const { owner, account, due } = next;
      const { value: results } = due.next();
      if (!results) continue;
      if (!this.#measuring.has(results)) started.push(this.#measureOne(results, account));
      waiting.push(next);
      this.#accounts.delete(owner);
      this.#accounts.set(owner, account);
    }
    return started;
  }

  async #measureOne(results: StoredResults, account: ResultAccount): Promise<void> {
    this.#measuring.add(results);
    const wasWritten = account.written.delete(results);
    account.aged.delete(results);
    try {
      const { bytes = 0 } = await this.log.extent({ topic: results.member.results, partition: 0 });
      account.record(results, bytes);
      // Kafka shows a transaction to readers a moment after its writer has heard of the commit.
      if (wasWritten) account.recheck(results);
    } catch {
      // The error is dropped, since the pipelines already report a log that can't be reached.
      account.recheck(results);
    } finally {
      this.#measuring.delete(results);
    }
  }

  #follow(members: MemberIndex): void {
    // A subscription that is made while this optimizer leads starts without results.
    const bytes = this.#members ? 0 : undefined;
    const changes = members.changesSince(this.#members ?? new MemberIndex());
    this.#members = members;
    // New rows are handled first, since a row that replaces another takes over its topic.
    for (const member of changes.flatMap(({ after }) => after ?? [])) {
      const account = this.#accounts.get(member.owner) ?? new ResultAccount();
      this.#accounts.set(member.owner, account);
      const known = account.topics.get(member.results);
      if (known) known.member = member;
      else account.add({ member, bytes });
      if (member.isOverQuota) account.paused.add(member.id);
      else account.paused.delete(member.id);
    }
    for (const gone of changes.flatMap(({ before, after }) => (after ? [] : (before ?? [])))) {
      const account = this.#accounts.get(gone.owner) as ResultAccount;
      const results = account.topics.get(gone.results);
      account.paused.delete(gone.id);
      if (results?.member === gone) account.remove(results);
      if (account.topics.size === 0) this.#accounts.delete(gone.owner);
    }
  }
}
