import { once } from 'node:events';
import type { DeliveryRetry } from '#control';
import { nextAttemptMs, ReceiverGone } from '#notify';
import type { Checkpoint } from '#runtime';
import { sleepOrThrow } from '../shared/sleep.js';

/** After this many doubtful refusals in a row, the receiver is taken to be at fault rather than the results. */
const REFUSALS_IN_A_ROW_MAX = 10;

interface Retry extends DeliveryRetry {
  /** A digest of the delivery's settings when the sending failed. */
  readonly target: string;
  /** The owner has asked to set the sending aside. */
  readonly isSkipped?: boolean;
}

/** The stored schedule of when a delivery may call its receiver again. Changes join the checkpoint's next commit. */
export class RetrySchedule {
  #retry: Retry | undefined;
  #refusalsInARow: number;

  /** `target` is a digest of the delivery's settings, so that changed settings are tried at once. */
  constructor(
    private readonly checkpoint: Checkpoint,
    private readonly target: string,
  ) {
    this.#retry = checkpoint.take<Retry>('retry');
    this.#refusalsInARow = checkpoint.take<number>('refusals') ?? 0;
    if (this.#retry?.target !== target) this.end();
  }

  get retry(): DeliveryRetry | undefined {
    if (!this.#retry) return undefined;
    const { attempts, atMs, reason, position, isStopped } = this.#retry;
    return { attempts, atMs, reason, position, isStopped };
  }

  /** Waits until the next attempt is due, and throws when stopped. For a receiver that is gone, it waits until then. */
  async wait(stop: AbortSignal): Promise<void> {
    stop.throwIfAborted();
    if (this.#retry?.isStopped) await once(stop, 'abort');
    if (this.#retry) await sleepOrThrow(this.#retry.atMs - Date.now(), stop);
  }

  /** Makes the next attempt due now. */
  end(): void {
    if (this.#retry) this.#set({ ...this.#retry, attempts: 0, atMs: 0, isStopped: false, target: this.target });
  }

  /** Has the failing sending at this position set aside. It does nothing if that has been dealt with meanwhile. */
  skip(position: number): void {
    if (this.#retry?.position !== position) return;
    this.#set({ ...this.#retry, isSkipped: true });
    this.end();
  }

  /** If the owner has skipped the sending at this position, the reason with which to set it aside untried. */
  reasonToSkip(position: number): string | undefined {
    const retry = this.#retry;
    return retry?.isSkipped && retry.position === position ? `it was skipped after ${retry.reason}` : undefined;
  }

  /** Schedules another attempt at the sending that starts at this position. */
  noteFailure(error: Error, position: number): void {
    const attempts = (this.#retry?.attempts ?? 0) + 1;
    const isStopped = error instanceof ReceiverGone;
    const atMs = isStopped ? 0 : nextAttemptMs(attempts, error);
    this.#set({ attempts, atMs, reason: error.message, position, isStopped, target: this.target });
  }

  /** Slows down a receiver that refuses everything, so that most results are still waiting when it is repaired. */
  noteDoubtfulRefusal(reason: string): void {
    this.checkpoint.set('refusals', ++this.#refusalsInARow);
    const attempts = this.#refusalsInARow - REFUSALS_IN_A_ROW_MAX + 1;
    if (attempts < 1) return this.#set(undefined);
    this.#set({
      attempts,
      atMs: nextAttemptMs(attempts),
      reason: `${reason}, ${this.#refusalsInARow} times in a row`,
      target: this.target,
    });
  }

  /** Clears the schedule after a sending whose outcome says nothing against the receiver. */
  reset(): void {
    if (this.#refusalsInARow > 0) this.checkpoint.set('refusals', undefined);
    this.#refusalsInARow = 0;
    this.#set(undefined);
  }

  /** Clears a retry that has nothing left to send, for instance because the failed result has expired. */
  noteIdle(): void {
    if (this.#refusalsInARow < REFUSALS_IN_A_ROW_MAX && !this.#retry?.isStopped) this.#set(undefined);
  }

  #set(retry: Retry | undefined): void {
    if (retry !== this.#retry) this.checkpoint.set('retry', retry);
    this.#retry = retry;
  }
}
