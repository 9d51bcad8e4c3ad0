import type { Batch } from '#batch';
import type { Once } from '#control';
import type { Checkpoint } from '#runtime';
import { digestOf } from './digest.js';
import type { ReadValue, PathReader } from './path-reader.js';

const KEYS_MAX = 1_000_000;
const ENTRY = 'key';

/** The keys that the option `once` has recently let pass. Past the limit, the oldest are forgotten early. */
export class RecentKeys {
  /** When each key passed, oldest first. */
  readonly #passedMs: Map<string, number>;
  readonly #unsaved = new Set<string>();
  readonly #keyOf: ReadValue | undefined;

  constructor(
    private readonly once: Once | undefined,
    private readonly checkpoint: Checkpoint,
    values: PathReader,
  ) {
    this.#passedMs = new Map([...checkpoint.takeAll<number>(ENTRY)].sort(([, a], [, b]) => a - b));
    this.#keyOf = once && values.of(once.key);
  }

  /** Returns a row's key. A row without one gets undefined, and always passes. */
  keyOf(batch: Batch, row: number): string | undefined {
    const text = this.#keyOf?.(batch, row);
    return text ? digestOf(`${this.once?.key}\0${text}`) : undefined;
  }

  has(key: string | undefined, nowMs: number): boolean {
    return key !== undefined && this.#isRecent(this.#passedMs.get(key) ?? -Infinity, nowMs);
  }

  add(key: string | undefined, nowMs: number): void {
    if (key === undefined) return;
    this.#passedMs.delete(key);
    this.#passedMs.set(key, nowMs);
    this.#unsaved.add(key);
  }

  forget(key: string | undefined): void {
    if (key !== undefined && this.#passedMs.delete(key)) this.#unsaved.add(key);
  }

  /** Forgets old keys, and stages the changes for the next commit. Until then a commit stores none of them. */
  save(nowMs: number): void {
    for (const [key, passedMs] of this.#passedMs) {
      if (this.#isRecent(passedMs, nowMs) && this.#passedMs.size <= KEYS_MAX) break;
      this.#passedMs.delete(key);
      this.#unsaved.add(key);
    }
    for (const key of this.#unsaved) this.checkpoint.set(`${ENTRY}/${key}`, this.#passedMs.get(key));
    this.#unsaved.clear();
  }

  #isRecent(passedMs: number, nowMs: number): boolean {
    return nowMs - passedMs < (this.once?.seconds ?? 0) * 1000;
  }
}
