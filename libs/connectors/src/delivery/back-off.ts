import { once } from 'node:events';
import type { DeliveryRetry } from '#control';
import { nextAttemptMs, ReceiverGone } from '#notify';
import type { Checkpoint } from '#runtime';
import { rest } from '../connector.js';

/** After so many doubtful refusals in a row, the receiver is taken to be at fault. */
const REFUSALS_IN_A_ROW_MAX = 10;

interface Retry extends DeliveryRetry {
  /** Names the settings under which the sending failed. */
  readonly target: string;
  /** The owner has asked to set the sending aside. */
  readonly isSkipped?: boolean;
}

/** Decides when a delivery may call its receiver again. Each change joins the checkpoint's next commit. */
export class BackOff {
  #retry: Retry | undefined;
  #refusalsInARow: number;

  /** `target` names the delivery's settings, so that mended ones are tried at once. */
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

  /** Throws once it is stopped, which is the only way out of the wait for a receiver that is gone. */
  async wait(stop: AbortSignal): Promise<void> {
    stop.throwIfAborted();
    if (this.#retry?.isStopped) await once(stop, 'abort');
    if (this.#retry) await rest(this.#retry.atMs - Date.now(), stop);
  }

  /** Makes the next attempt due now. */
  end(): void {
    if (this.#retry) this.#set({ ...this.#retry, attempts: 0, atMs: 0, isStopped: false, target: this.target });
  }

  /** Does nothing if that sending has been dealt with meanwhile. */
  skip(position: number): void {
    if (this.#retry?.position !== position) return;
    this.#set({ ...this.#retry, isSkipped: true });
    this.end();
  }

  /** Why the sending at this position is to be set aside untried, if it is. */
  reasonToSkip(position: number): string | undefined {
    const retry = this.#retry;
    return retry?.isSkipped && retry.position === position ? `it was skipped after ${retry.reason}` : undefined;
  }

  /** The sending that starts at this position has failed, and is to be tried again. */
  noteFailure(error: Error, position: number): void {
    const attempts = (this.#retry?.attempts ?? 0) + 1;
    const isStopped = error instanceof ReceiverGone;
    const atMs = isStopped ? 0 : nextAttemptMs(attempts, error);
    this.#set({ attempts, atMs, reason: error.message, position, isStopped, target: this.target });
  }

  /** A receiver that refuses everything gets the next results ever more slowly, so that most still wait when it is mended. */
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

  /** The sending is over, and nothing speaks against the receiver. */
  reset(): void {
    if (this.#refusalsInARow > 0) this.checkpoint.set('refusals', undefined);
    this.#refusalsInARow = 0;
    this.#set(undefined);
  }

  /** No sending is left to try, as when the result that failed has expired since. */
  noteIdle(): void {
    if (this.#refusalsInARow < REFUSALS_IN_A_ROW_MAX && !this.#retry?.isStopped) this.#set(undefined);
  }

  #set(retry: Retry | undefined): void {
    if (retry !== this.#retry) this.checkpoint.set('retry', retry);
    this.#retry = retry;
  }
}
