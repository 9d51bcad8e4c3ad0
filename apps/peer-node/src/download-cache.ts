const KEYS_PER_REQUEST = 200;

/** Values that never change under their keys. Each is downloaded once, however many callers want it. */
export class DownloadCache<Value> {
  readonly #values = new Map<string, Value>();
  readonly #requests = new Map<string, Promise<void>>();

  /** `download` may answer for only the first of the keys, and gives null for a key that it doesn't know. */
  constructor(private readonly download: (keys: readonly string[]) => Promise<readonly (Value | null)[]>) {}

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  /** Afterwards it has all of them but the unknown ones. */
  async fetch(keys: readonly string[], signal: AbortSignal): Promise<void> {
    const missing = keys.filter((key) => !this.#values.has(key));
    for (let start = 0; start < missing.length; start += KEYS_PER_REQUEST) {
      signal.throwIfAborted();
      const page = missing.slice(start, start + KEYS_PER_REQUEST);
      const unasked = page.filter((key) => !this.#values.has(key) && !this.#requests.has(key));
      const request = this.#request(unasked);
      for (const key of unasked) this.#requests.set(key, request);
      await Promise.all(new Set(page.flatMap((key) => this.#requests.get(key) ?? [])));
    }
  }

  /** Forgets all others. */
  keep(keys: readonly string[]): void {
    const kept = new Set(keys);
    for (const key of this.#values.keys()) if (!kept.has(key)) this.#values.delete(key);
  }

  async #request(keys: readonly string[]): Promise<void> {
    try {
      for (let rest = keys; rest.length > 0;) {
        const values = await this.download(rest);
        for (const [index, value] of values.entries()) if (value !== null) this.#values.set(rest[index], value);
        rest = rest.slice(values.length);
      }
    } finally {
      for (const key of keys) this.#requests.delete(key);
    }
  }
}
