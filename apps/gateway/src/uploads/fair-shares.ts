/** An owner may take this part of what the others leave, so some is always left for the next owner. */
const OWNER_PART = 3 / 4;

/** Divides a capacity among owners by dynamic thresholds, as switches divide their buffers. */
export class FairShares {
  readonly #held = new Map<string, number>();
  #total = 0;

  constructor(private readonly capacity: number) {}

  /** The most that an owner gets while nobody else holds anything. */
  get shareMax(): number {
    return Math.ceil(OWNER_PART * this.capacity);
  }

  /** Returns false, and takes nothing, if the owner would pass their share. */
  take(owner: string, amount: number): boolean {
    const own = this.#held.get(owner) ?? 0;
    const leftByOthers = this.capacity - (this.#total - own);
    if (own + amount > Math.ceil(OWNER_PART * leftByOthers)) return false;
    this.#add(owner, amount);
    return true;
  }

  giveBack(owner: string, amount: number): void {
    this.#add(owner, -amount);
  }

  #add(owner: string, amount: number): void {
    const own = (this.#held.get(owner) ?? 0) + amount;
    if (own === 0) this.#held.delete(owner);
    else this.#held.set(owner, own);
    this.#total += amount;
  }
}
