/** Of a process's budget, the part for queries' state. The rest is for code, records on their way, and garbage. */
const STATE_SHARE = 0.4;
/** Of the part for state, what one owner may hold. */
const OWNER_SHARE = 0.25;
/** An entry of a checkpoint stands for objects in its query, and for a copy in the main thread. */
const ENTRY_MEMORY = { bytes: 500, perStoredByte: 4 };

/** An estimate of the memory that goes with an entry of this size; 0 for no entry. */
export function entryMemory(storedBytes: number | undefined): number {
  return storedBytes === undefined ? 0 : ENTRY_MEMORY.bytes + ENTRY_MEMORY.perStoredByte * storedBytes;
}

/** One member's hold on the budget. */
export interface Reservation {
  /** Undefined for the hub's operator, who may fill all of the budget. */
  readonly owner: string | undefined;
  bytes: number;
}

/** In millions, as the command shows what is used. */
function inMegabytes(bytes: number): string {
  return `${Math.ceil(bytes / 1e6)} MB`;
}

/** The memory that the queries of one process may hold in windows, joins and operators, in all and for each owner. */
export class MemoryBudget {
  readonly #bytesMax: number;
  readonly #byOwner = new Map<string | undefined, number>();
  #bytes = 0;

  constructor(processBytes: number) {
    this.#bytesMax = STATE_SHARE * processBytes;
  }

  /** Changes a reservation if there is room, and else returns why not. Shrinking always succeeds. */
  request(reservation: Reservation, bytes: number): string | undefined {
    const growth = bytes - reservation.bytes;
    const shareBytes = OWNER_SHARE * this.#bytesMax;
    const { owner } = reservation;
    const advice = 'Use fewer keys or smaller windows, or remove another subscription, and then resume it';
    if (growth > 0 && owner !== undefined && (this.#byOwner.get(owner) ?? 0) + growth > shareBytes)
      return `its owner's subscriptions would hold more than their share of the peer's memory, ${inMegabytes(shareBytes)}. ${advice}`;
    if (growth > 0 && this.#bytes + growth > this.#bytesMax)
      return `the peer's subscriptions would hold more than its ${inMegabytes(this.#bytesMax)} of memory for their state. ${advice}`;
    this.set(reservation, bytes);
    return undefined;
  }

  /** For state that is there already. */
  set(reservation: Reservation, bytes: number): void {
    const growth = bytes - reservation.bytes;
    this.#byOwner.set(reservation.owner, (this.#byOwner.get(reservation.owner) ?? 0) + growth);
    this.#bytes += growth;
    reservation.bytes = bytes;
  }
}
