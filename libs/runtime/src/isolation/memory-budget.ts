/** The share of a process's memory that queries' state may take. The rest is for code, records and garbage. */
const STATE_SHARE = 0.4;
/** The share of the memory for state that one owner may hold. */
const OWNER_SHARE = 0.25;

/** The part of the budget that one member holds. */
export interface MemoryReservation {
  /** Undefined for the hub's operator, who may fill all of the budget. */
  readonly owner: string | undefined;
  bytes: number;
}

/** Counts a million bytes to the megabyte, as the command does when it shows the memory in use. */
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

  /** Resizes a reservation if there is room, and otherwise returns the reason. Shrinking always succeeds. */
  request(reservation: MemoryReservation, bytes: number): string | undefined {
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

  /** Resizes a reservation without checking for room, for state that already exists. */
  set(reservation: MemoryReservation, bytes: number): void {
    const growth = bytes - reservation.bytes;
    this.#byOwner.set(reservation.owner, (this.#byOwner.get(reservation.owner) ?? 0) + growth);
    this.#bytes += growth;
    reservation.bytes = bytes;
  }
}
