import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Log } from '#log';
import { Members } from '../store/members.js';
import { ReportBoard } from '../network/report-board.js';
import { ResultAccount, type StoredResults } from './result-account.js';

const MEASUREMENTS_AT_ONCE_MAX = 250;
/** In one round, of the topics that nothing has written to. It bounds what an idle hub asks of its brokers. */
const AGED_PER_ROUND_MAX = 50;
/** A measurement that takes longer counts in a later round, so that one slow site delays no other. */
const ROUND_MS_MAX = 250;
const AGE_MS_MAX = 60_000;

type Queue = 'written' | 'aged';

/** Measures each owner's stored results. It asks the log for a topic's size when the peers report new results, and else rarely. */
@Injectable()
export class ResultMeter {
  /** By owner, in the order of their next turns. */
  readonly #accounts = new Map<string | null, ResultAccount>();
  readonly #measuring = new Set<StoredResults>();
  #members: Members | undefined;

  constructor(
    private readonly board: ReportBoard,
    private readonly log: Log,
  ) {}

  /** By owner, for those who have subscriptions. `members` must be the stored catalogue's latest. */
  accounts(members: Members): ReadonlyMap<string | null, ResultAccount> {
    if (members !== this.#members) this.#follow(members);
    return this.#accounts;
  }

  /** As last measured, without the subscriptions that are no longer among `members`. */
  bytesOf(owner: string | null, members: Members): number {
    const stored = [...(this.#accounts.get(owner)?.topics.values() ?? [])];
    return stored.reduce((sum, { member, bytes = 0 }) => sum + (members.has(member.id) ? bytes : 0), 0);
  }

  /** One round. Don't hold the catalogue meanwhile. */
  async measure(members: Members): Promise<void> {
    const accounts = this.accounts(members);
    for (const id of this.board.takeWriters()) {
      const member = members.get(id);
      if (member) accounts.get(member.owner)?.noteWrite(member.results);
    }
    for (const account of accounts.values()) account.expire(AGE_MS_MAX);
    const started = [...this.#start('written', Infinity), ...this.#start('aged', AGED_PER_ROUND_MAX)];
    await Promise.race([Promise.all(started), setTimeout(ROUND_MS_MAX, undefined, { ref: false })]);
  }

  /** The owners take turns, so that one with many subscriptions can't keep another's from being measured. */
  #start(queue: Queue, countMax: number): Promise<void>[] {
    const started: Promise<void>[] = [];
    const turns = [...this.#accounts]
      .filter(([, account]) => account[queue].size > 0)
      .map(([owner, account]) => ({ owner, account, due: account[queue].values() }));
    for (const turn of turns) {
      if (started.length >= countMax || this.#measuring.size >= MEASUREMENTS_AT_ONCE_MAX) break;
      const { owner, account, due } = turn;
      const { value: results } = due.next();
      if (!results) continue;
      if (!this.#measuring.has(results)) started.push(this.#measureOne(results, account));
      turns.push(turn);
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
      const { bytes = 0 } = await this.log.extent({
        topic: results.member.results,
        partition: 0,
      });
      account.record(results, bytes);
      // Kafka shows a transaction to readers a moment after its writer has heard of the commit.
      if (wasWritten) account.recheck(results);
    } catch {
      // The pipelines report a log that can't be reached.
      account.recheck(results);
    } finally {
      this.#measuring.delete(results);
    }
  }

  #follow(members: Members): void {
    // A subscription that is made while this optimizer leads starts without results.
    const bytes = this.#members ? 0 : undefined;
    const changes = [...members.changesSince(this.#members ?? new Members())];
    this.#members = members;
    // New rows come first, since one that replaces another takes over its topic.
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
