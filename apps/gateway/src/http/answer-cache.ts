import { Refusal, type Caller } from '#control';

const FRESH_MS = 2000;
const ENTRIES_MAX = 10_000;

/**
 * Caches the optimizer's answers about things that hardly change, so that items and results keep flowing while it is
 * away. A stale answer is returned at once, and renewed for the next time. The answer may have been given to another
 * caller, so whoever calls `get` must check access.
 */
export class AnswerCache<Answer> {
  readonly #entries = new Map<string, { answer: Answer; askedMs: number }>();

  constructor(private readonly ask: (key: string, caller: Caller) => Promise<Answer>) {}

  async get(key: string, caller: Caller): Promise<Answer> {
    const entry = this.#entries.get(key);
    if (!entry) return this.renew(key, caller);
    if (Date.now() - entry.askedMs > FRESH_MS) {
      entry.askedMs = Date.now();
      this.renew(key, caller).catch(() => undefined);
    }
    return entry.answer;
  }

  async renew(key: string, caller: Caller): Promise<Answer> {
    try {
      return this.set(key, await this.ask(key, caller));
    } catch (error) {
      if (error instanceof Refusal && error.problem.status === 404) this.forget(key);
      throw error;
    }
  }

  set(key: string, answer: Answer): Answer {
    this.forget(key);
    this.#entries.set(key, { answer, askedMs: Date.now() });
    const [oldest] = this.#entries.keys();
    if (this.#entries.size > ENTRIES_MAX) this.forget(oldest);
    return answer;
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }
}
