import type { DeliverySpec } from '#control';
import type { Log } from '#log';
import { nextAttemptMs, ReceiverGone, Undeliverable, type SendFailure } from '#notify';
import type { Checkpoint } from '#runtime';
import { ResultFinder } from './result-finder.js';
import type { SetAsideList, SetAsideResult } from './set-aside.js';
import { resultAt, type Sink } from './sink.js';
import { noticeOf } from './throttle.js';

interface ResenderState {
  /** The number of rounds since a resending last succeeded. */
  readonly attempts: number;
  /** When the next round is due. Absent while there is nothing to try. */
  readonly atMs?: number;
  /** The number of results that had reached nobody and were delivered by a resending. */
  readonly recovered: number;
}

/** One pass over the results that are to be tried again. */
interface Round {
  readonly queue: SetAsideResult[];
  /** The recipients whom the server has deferred in this round. They are left alone until the next. */
  readonly deferred: Set<string>;
  readonly finder: ResultFinder;
}

function canShareSending(a: SetAsideResult, b: SetAsideResult): boolean {
  return !a.notice && !b.notice && a.takenBy.join() === b.takenBy.join();
}

/**
 * Sends results from the set-aside list again: those that their owner asks for, and mails that the server has deferred
 * for some recipients. It makes one sending at a time, between the delivery's own, so that new results needn't wait.
 */
export class Resender {
  #state: ResenderState;
  #round: Round | undefined;

  constructor(
    private readonly spec: DeliverySpec,
    private readonly list: SetAsideList,
    private readonly sink: Sink,
    private readonly checkpoint: Checkpoint,
    private readonly log: Pick<Log, 'read'>,
  ) {
    this.#state = checkpoint.take<ResenderState>('resender') ?? { attempts: 0, recovered: 0 };
  }

  get recovered(): number {
    return this.#state.recovered;
  }

  /** The time at which to call `step`, or Infinity if there is nothing to try. */
  get dueMs(): number {
    return this.list.summary.retrying > 0 ? (this.#state.atMs ?? 0) : Infinity;
  }

  /** Adds a result whose first sending has failed to the set-aside list. */
  add(result: SendFailure & Pick<SetAsideResult, 'position' | 'notice'>): void {
    const isRetrying = result.deferred.length > 0;
    this.list.set({ ...result, isRetrying, failedMs: Date.now() });
    if (isRetrying && this.#state.atMs === undefined) this.#update({ attempts: 1, atMs: nextAttemptMs(1) });
  }

  resend(positions: readonly number[]): void {
    for (const result of positions.flatMap((position) => this.list.get(position) ?? []))
      this.list.set({ ...result, isRetrying: true, deferred: [] });
    this.#update({ attempts: 0, atMs: 0 });
  }

  /** Makes at most one sending. The caller must commit afterwards. */
  async step(stop: AbortSignal): Promise<void> {
    stop.throwIfAborted();
    const round = (this.#round ??= this.#newRound());
    const results = this.#takeNext(round);
    const messages = await this.#messagesOf(results, round.finder);
    try {
      if (messages.size > 0) {
        const failure = await this.sink.send({ messages: [...messages.values()], takenBy: results[0].takenBy }, stop);
        this.#noteOutcome([...messages.keys()], failure);
        for (const recipient of failure?.deferred ?? []) round.deferred.add(recipient);
      }
    } catch (error) {
      stop.throwIfAborted();
      const isRetrying = !(error instanceof Undeliverable || error instanceof ReceiverGone);
      const change = { reason: (error as Error).message, failedMs: Date.now(), isRetrying };
      for (const result of messages.keys()) this.list.set({ ...result, ...change });
      if (!(error instanceof Undeliverable)) return this.#endRound(error);
    }
    if (round.queue.length === 0) this.#endRound();
  }

  /** Queues the most recently tried results last, so that one which always fails can't block the others. */
  #newRound(): Round {
    const queue = this.list.all.filter(({ isRetrying }) => isRetrying).sort((a, b) => a.failedMs - b.failedMs);
    return { queue, deferred: new Set(), finder: new ResultFinder(this.log, this.spec.results) };
  }

  #endRound(error?: unknown): void {
    const attempts = this.#state.attempts + 1;
    this.#round = undefined;
    this.#update({ attempts, atMs: this.list.summary.retrying > 0 ? nextAttemptMs(attempts, error) : undefined });
  }

  /** Takes the results for the round's next sending off its queue. */
  #takeNext({ queue, deferred }: Round): SetAsideResult[] {
    const isWorthTrying = (result: SetAsideResult): boolean =>
      result.deferred.length === 0 || result.deferred.some((recipient) => !deferred.has(recipient));
    while (queue.length > 0 && !isWorthTrying(queue[0])) queue.shift();
    let count = 1;
    while (count < Math.min(queue.length, this.sink.messagesMax) && canShareSending(queue[0], queue[count])) count++;
    return queue.splice(0, count).sort((a, b) => a.position - b.position);
  }

  /** Writes the results as messages. A result that is lost or can't be written gets none, and is not tried again. */
  async #messagesOf(results: readonly SetAsideResult[], finder: ResultFinder): Promise<Map<SetAsideResult, unknown>> {
    const messages = new Map<SetAsideResult, unknown>();
    for (const result of results) {
      try {
        messages.set(result, await this.#messageOf(result, finder));
      } catch (error) {
        if (!(error instanceof Undeliverable)) throw error;
        this.list.set({ ...result, reason: error.message, isRetrying: false });
      }
    }
    return messages;
  }

  async #messageOf({ position, notice }: SetAsideResult, finder: ResultFinder): Promise<unknown> {
    if (notice) return noticeOf(notice, this.spec, this.sink);
    const found = await finder.find(position);
    if ('loss' in found) throw new Undeliverable(found.loss);
    return this.sink.write(resultAt(position, found.batch, found.row, this.spec));
  }

  #noteOutcome(results: readonly SetAsideResult[], failure: SendFailure | undefined): void {
    const recovered = results.filter(({ takenBy, notice }) => takenBy.length === 0 && !notice).length;
    const isRetrying = failure !== undefined && failure.deferred.length > 0;
    for (const result of results) {
      if (failure) this.list.set({ ...result, ...failure, isRetrying, failedMs: Date.now() });
      else this.list.delete(result.position);
    }
    this.#update({ recovered: this.#state.recovered + recovered, ...(!failure && { attempts: 0 }) });
  }

  #update(change: Partial<ResenderState>): void {
    this.#state = { ...this.#state, ...change };
    this.checkpoint.set('resender', this.#state);
  }
}
