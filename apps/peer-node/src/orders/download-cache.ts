const KEYS_PER_REQUEST = 200;
/** Unwanted values stay until the cache has this many times the wanted ones, so that a removal costs little. */
const PRUNING_RATIO = 2;

/** A download may answer for only the first few keys, and gives null for a key that it doesn't know. */
type Download<Value> = (keys: readonly string[]) => Promise<readonly (Value | null)[]>;

/** Values that never change under their keys. Each is downloaded once, however many callers want it. */
export class DownloadCache<Value> {
  readonly #values = new Map<string, Value>();
  readonly #requests = new Map<string, Promise<void>>();

  /** Gives each key's value, or undefined if the key is unknown. */
  async fetch(keys: readonly string[], download: Download<Value>, signal: AbortSignal): Promise<(Value | undefined)[]> {
    const values = keys.map((key) => this.#values.get(key));
    const missing = [...keys.keys()].filter((index) => values[index] === undefined);
    for (let start = 0; start < missing.length; start += KEYS_PER_REQUEST) {
      signal.throwIfAborted();
      const indexes = missing.slice(start, start + KEYS_PER_REQUEST);
      const page = indexes.map((index) => keys[index]);
      const unasked = page.filter((key) => !this.#values.has(key) && !this.#requests.has(key));
      const request = this.#request(unasked, download);
      for (const key of unasked) this.#requests.set(key, request);
      await Promise.all(new Set(page.flatMap((key) => this.#requests.get(key) ?? [])));
      for (const index of indexes) values[index] = this.#values.get(keys[index]);
    }
    return values;
  }

  /** Allows the cache to forget all keys but those that `list` gives, of which there are `count`. */
  keep(count: number, list: () => readonly string[]): void {
    if (this.#values.size <= PRUNING_RATIO * count) return;
    const kept = new Set(list());
    for (const key of this.#values.keys()) if (!kept.has(key)) this.#values.delete(key);
  }

  async #request(keys: readonly string[], download: Download<Value>): Promise<void> {
    try {
      for (let rest = keys; rest.length > 0;) {
        const values = await download(rest);
        for (const [index, value] of values.entries()) if (value !== null) this.#values.set(rest[index], value);
        rest = rest.slice(values.length);
      }
    } finally {
      for (const key of keys) this.#requests.delete(key);
    }
  }
}
