import type { MemberRow } from '../../store/index.js';

/** One subscription's stored results. They outlast its row, since an edit replaces the row but keeps the topic. */
export interface StoredResults {
  member: MemberRow;
  /** The size is undefined until it has first been measured. */
  bytes: number | undefined;
  /** Whether a peer has told this optimizer of new results in the topic. */
  wasWritten?: boolean;
}

/** The sizes of one owner's stored results, and which of them have to be measured again. */
export class ResultAccount {
  readonly topics = new Map<string, StoredResults>();
  /** The topics that were written to since they were measured. */
  readonly written = new Set<StoredResults>();
  /** The topics whose size may have changed without a write, for example through retention. */
  readonly aged = new Set<StoredResults>();
  /** The bytes that each topic has gained since the owner was last within the quota. */
  readonly growth = new Map<StoredResults, number>();
  /** The ids of the subscriptions that are paused for the quota. */
  readonly paused = new Set<string>();
  #bytes = 0;
  #unmeasured = 0;
  #agedAtMs = -Infinity;

  get bytes(): number {
    return this.#bytes;
  }

  /** Whether each topic has been measured at least once. Until then, `bytes` may be too low. */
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

  /** Queues a topic for one more measurement in a later round, unless its subscription has been removed. */
  recheck(results: StoredResults): void {
    if (this.#has(results)) this.aged.add(results);
  }

  /** Notes a measured size. One that arrives after its subscription's removal is ignored. */
  record(results: StoredResults, bytes: number): void {
    if (!this.#has(results)) return;
    if (results.bytes === undefined) this.#unmeasured--;
    else this.growth.set(results, Math.max(0, (this.growth.get(results) ?? 0) + bytes - results.bytes));
    this.#bytes += bytes - (results.bytes ?? 0);
    results.bytes = bytes;
  }

  /** Queues every topic that may hold results for a measurement, but no more often than once in `ageMs`. */
  expire(ageMs: number): void {
    if (performance.now() - this.#agedAtMs < ageMs) return;
    this.#agedAtMs = performance.now();
    for (const results of this.topics.values()) if (results.wasWritten || results.bytes !== 0) this.aged.add(results);
  }

  #has(results: StoredResults): boolean {
    return this.topics.get(results.member.results) === results;
  }
}
