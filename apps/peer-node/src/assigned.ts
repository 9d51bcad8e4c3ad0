import { setTimeout } from 'node:timers/promises';

const RETRY_MS = 1000;

export interface Order {
  readonly id: string;
  readonly generation: number;
  /** The topic of the stream that it reads or feeds, if it can run in that stream's pipeline. */
  readonly source?: string;
}

/** What differs between pipelines and connectors. */
export interface Loader<Ordered, Entry> {
  /** Fetches all that the order names. Undefined if some of that is unknown to the optimizer, yet still ordered. */
  download(order: Ordered, latest: () => Ordered, signal: AbortSignal): Promise<Entry | undefined>;
  /** An entry of an earlier order, with as much of a later one as needs no download. */
  restrict(entry: Entry, order: Ordered): Entry;
  onLoad(): void;
  onFailure(id: string, error: Error): void;
}

/** A pipeline or connector of this peer. It has one download under way at most, which later orders don't interrupt. */
export class Assigned<Ordered extends Order, Entry> {
  #loaded: { readonly order: Ordered; readonly entry: Entry } | undefined;
  #published: { readonly order: Ordered; readonly entry: Entry; readonly latest: Ordered } | undefined;
  #isLoading = false;
  #retry = new AbortController();
  readonly #removal = new AbortController();

  constructor(
    public order: Ordered,
    private readonly loader: Loader<Ordered, Entry>,
  ) {
    void this.#load();
  }

  /** Nothing of its present generation has been downloaded yet. */
  get isStarting(): boolean {
    return this.#loaded?.order.generation !== this.order.generation;
  }

  follow(order: Ordered): void {
    if (order === this.order) return;
    this.order = order;
    if (this.#isLoading) this.#retry.abort();
    else void this.#load();
  }

  remove(): void {
    this.#removal.abort();
    this.#retry.abort();
  }

  /** The same object while nothing changes. Unless it `mayStart`, it stays at the generation that it last gave. */
  publish(mayStart: boolean): Entry | undefined {
    const published = this.#published;
    const isHeld = !mayStart && this.#loaded?.order.generation !== published?.order.generation;
    const base = isHeld ? published : this.#loaded;
    if (!base) return undefined;
    if (published?.order === base.order && published.latest === this.order) return published.entry;
    const entry = base.order === this.order ? base.entry : this.loader.restrict(base.entry, this.order);
    this.#published = { order: base.order, entry, latest: this.order };
    return entry;
  }

  async #load(): Promise<void> {
    const { signal } = this.#removal;
    this.#isLoading = true;
    for (let failures = 0; !signal.aborted && this.#loaded?.order !== this.order;) {
      const { order } = this;
      this.#retry = new AbortController();
      const entry = await this.loader
        .download(order, () => this.order, signal)
        .catch((error: Error) => {
          if (failures++ === 0 && !signal.aborted) this.loader.onFailure(order.id, error);
          return undefined;
        });
      if (entry === undefined) {
        await setTimeout(RETRY_MS, undefined, { signal: this.#retry.signal }).catch(() => undefined);
      } else {
        this.#loaded = { order, entry };
        this.loader.onLoad();
      }
    }
    this.#isLoading = false;
  }
}
