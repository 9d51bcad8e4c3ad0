import type { MemberRow } from '../store/members.js';

/** One subscription's stored results. They outlast its row, since an edit keeps the topic. */
export interface StoredResults {
  member: MemberRow;
  /** Undefined until it has first been measured. */
  bytes: number | undefined;
  /** A peer has reported results of it to this optimizer. */
  wasWritten?: boolean;
}

/** The sizes of one owner's stored results, and which of them have to be measured again. */
export class ResultAccount {
  /** By topic. */
  readonly topics = new Map<string, StoredResults>();
  /** Those that were written to since they were measured. */
  readonly written = new Set<StoredResults>();
  /** Those whose size may have changed otherwise, as by retention. */
  readonly aged = new Set<StoredResults>();
  /** The bytes that each has gained since the owner was last within the quota. */
  readonly growth = new Map<StoredResults, number>();
  /** The subscriptions that are paused for the quota. */
  readonly paused = new Set<string>();
  #bytes = 0;
  #unmeasured = 0;
  #agedAtMs = -Infinity;

  get bytes(): number {
    return this.#bytes;
  }

  /** Until then, `bytes` may be too low. */
  get isMeasured(): boolean {
    return this.#unmeasured === 0;
  }

  add(results: StoredResults): void {
    this.topics.set(results.member.results, results);
    if (results.bytes === undefined) this.#unmeasured++;
  }

  remove(results: StoredResults): void {
    this.record(results, 0);
    this.topics.delete(results.member.results);
    for (const pending of [this.written, this.aged, this.growth]) pending.delete(results);
  }

  noteWrite(topic: string): void {
    const results = this.topics.get(topic);
    if (!results) return;
    results.wasWritten = true;
    this.written.add(results);
  }

  /** Has it measured once more in a later round, unless it has been removed. */
  recheck(results: StoredResults): void {
    if (this.#has(results)) this.aged.add(results);
  }

  /** A size that comes after its subscription's removal is ignored. */
  record(results: StoredResults, bytes: number): void {
    if (!this.#has(results)) return;
    if (results.bytes === undefined) this.#unmeasured--;
    else this.growth.set(results, Math.max(0, (this.growth.get(results) ?? 0) + bytes - results.bytes));
    this.#bytes += bytes - (results.bytes ?? 0);
    results.bytes = bytes;
  }

  /** Has all that may hold results measured again, unless that was last asked for within this time. */
  expire(ageMs: number): void {
    if (performance.now() - this.#agedAtMs < ageMs) return;
    this.#agedAtMs = performance.now();
    for (const results of this.topics.values()) if (results.wasWritten || results.bytes !== 0) this.aged.add(results);
  }

  #has(results: StoredResults): boolean {
    return this.topics.get(results.member.results) === results;
  }
}
