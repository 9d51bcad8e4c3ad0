import type { DeliverySpec, RateCap } from '#control';
import type { HeldBack, Sink } from './sink.js';

export interface ThrottleState {
  readonly startMs: number;
  readonly passed: number;
  readonly heldBack?: HeldBack;
}

/** Applies a delivery's rate cap, and remembers the held-back results that the receiver has yet to be told of. */
export class Throttle {
  constructor(
    private readonly cap: RateCap | undefined,
    public state: ThrottleState = { startMs: -Infinity, passed: 0 },
  ) {}

  get endMs(): number {
    return this.state.startMs + (this.cap?.seconds ?? 0) * 1000;
  }

  hasRoom(nowMs: number): boolean {
    return !this.cap || nowMs >= this.endMs || this.state.passed < this.cap.max;
  }

  pass(nowMs: number): void {
    if (!this.cap) return;
    const { state } = this;
    this.state = nowMs >= this.endMs ? { ...state, startMs: nowMs, passed: 1 } : { ...state, passed: state.passed + 1 };
  }

  holdBack(number: number): void {
    const { count = 0, first = number } = this.state.heldBack ?? {};
    this.state = { ...this.state, heldBack: { count: count + 1, first, last: number } };
  }

  /** Returns what has been held back since the last call. */
  takeHeldBack(): HeldBack | undefined {
    const { heldBack, ...rest } = this.state;
    if (heldBack) this.state = rest;
    return heldBack;
  }

  /** Undoes `takeHeldBack`, for when the receiver could not be told. */
  putBack(earlier: HeldBack): void {
    const { count = 0, last = earlier.last } = this.state.heldBack ?? {};
    this.state = { ...this.state, heldBack: { count: earlier.count + count, first: earlier.first, last } };
  }
}

/** Writes the message that says what was held back. Undefined for a sink that writes no notices. */
export function noticeOf({ count, first, last }: HeldBack, spec: DeliverySpec, sink: Sink): unknown {
  const which = count === 1 ? `1 result, number ${first}` : `${count} results, from number ${first} to ${last}`;
  return sink.writeNotice?.(
    `The rate cap has held back ${which}. To read on from there: starglobe subscribe --id ${spec.subscription} --after ${first - 1}`,
    `${spec.id}-held-${spec.firstResult + first}`,
  );
}
