import { pause } from '#common';

const RETRY_MS = 1000;

/** What the optimizer's orders for a pipeline and for a connector have in common. */
export interface WorkOrder {
  readonly id: string;
  readonly generation: number;
  /** The topic of the stream that is read or fed. It is absent if the work can't run in that stream's pipeline. */
  readonly source?: string;
}

/** Turns an order, which has only ids, into what the peer runs. Pipelines and connectors each have a loader. */
export interface OrderLoader<Ordered, Desired> {
  /** Fetches all that the order names. Undefined if the optimizer doesn't know something that is still ordered. */
  download(order: Ordered, latest: () => Ordered, signal: AbortSignal): Promise<Desired | undefined>;
  /** Applies as much of a later order as needs no download to what was downloaded for an earlier one. */
  restrict(desired: Desired, order: Ordered): Desired;
  onLoad(): void;
  onFailure(id: string, error: Error): void;
}

/** A pipeline or connector assigned to this peer. At most one download runs, and later orders don't interrupt it. */
export class AssignedWork<Ordered extends WorkOrder, Desired> {
  #loaded: { readonly order: Ordered; readonly desired: Desired } | undefined;
  #published: { readonly order: Ordered; readonly desired: Desired; readonly latest: Ordered } | undefined;
  #isLoading = false;
  #retry = new AbortController();
  readonly #removal = new AbortController();

  constructor(
    public order: Ordered,
    private readonly loader: OrderLoader<Ordered, Desired>,
  ) {
    void this.#load();
  }

  /** Whether nothing of the ordered generation has been downloaded yet. */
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

  /** Returns what to run, as the same object while nothing changes. Without `mayStart`, the generation stays. */
  publish(mayStart: boolean): Desired | undefined {
    const published = this.#published;
    const isHeld = !mayStart && this.#loaded?.order.generation !== published?.order.generation;
    const base = isHeld ? published : this.#loaded;
    if (!base) return undefined;
    if (published?.order === base.order && published.latest === this.order) return published.desired;
    const desired = base.order === this.order ? base.desired : this.loader.restrict(base.desired, this.order);
    this.#published = { order: base.order, desired, latest: this.order };
    return desired;
  }

  async #load(): Promise<void> {
    const { signal } = this.#removal;
    this.#isLoading = true;
    for (let failures = 0; !signal.aborted && this.#loaded?.order !== this.order;) {
      const { order } = this;
      this.#retry = new AbortController();
      const desired = await this.loader
        .download(order, () => this.order, signal)
        .catch((error: Error) => {
          if (failures++ === 0 && !signal.aborted) this.loader.onFailure(order.id, error);
          return undefined;
        });
      if (desired === undefined) {
        await pause(RETRY_MS, this.#retry.signal);
      } else {
        this.#loaded = { order, desired };
        this.loader.onLoad();
      }
    }
    this.#isLoading = false;
  }
}
