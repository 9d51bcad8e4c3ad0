import { addAbortListener } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Expired } from '#common';
import type { DeliveryAction, DeliverySpec, DeliveryStats } from '#control';
import { EVERYTHING, NOTHING } from '#formats';
import type { LogRecord, LogReadResult } from '#log';
import { DoubtfulRefusal, Undeliverable, type SendFailure } from '#notify';
import { isDamaged, joinPackets, sliceResults } from '#records';
import type { Checkpoint, ConnectorContext } from '#runtime';
import { digestOf } from '../shared/digest.js';
import { PathReader, withWarnings } from '../shared/path-reader.js';
import { Reach } from '../shared/reach.js';
import { RecentKeys } from '../shared/recent-keys.js';
import { sleepOrThrow } from '../shared/sleep.js';
import { Resender } from './resender.js';
import { DAMAGED } from './result-finder.js';
import { RetrySchedule } from './retry-schedule.js';
import { SetAsideList } from './set-aside.js';
import { failureOfAll, resultAt, type HeldBack, type SinkResult, type Sending, type Sink } from './sink.js';
import { sinkTypeOf } from './sink-types.js';
import { noticeOf, Throttle, type ThrottleState } from './throttle.js';

/** A timer can't be set for weeks, so a longer wait ends early. */
const WAIT_MS_MAX = 3600_000;

/** Stored results are decoded and written in slices of about this size. */
const SLICE_BYTES = 64 * 1024;

export type DeliveryTaskContext = Pick<ConnectorContext, 'log' | 'noteWork'>;

/** The delivery's position and counts, without resendings. The checkpoint stores them under the key `tally`. */
type DeliveryProgress = Omit<DeliveryStats, 'retry' | 'setAside' | 'retrying' | 'lastOrder'>;

/** A result that has been written as a message, and waits to be sent. */
interface PendingMessage {
  readonly position: number;
  readonly message: unknown;
  /** The result's key for the option `once`. */
  readonly key: string | undefined;
}

/**
 * Runs a delivery. It reads the results at its own pace and commits its position after each sending, so a crash repeats
 * at most one sending. The retry schedule, a digest's time and resendings are committed without the position.
 */
export class DeliveryTask {
  /** The statistics as of the last commit. */
  stats: DeliveryStats;
  #committed: DeliveryProgress;
  readonly #uncommitted: { -readonly [Key in keyof DeliveryProgress]: DeliveryProgress[Key] };
  #lastOrder: number;
  #digestDueMs: number | undefined;
  #waiting: PendingMessage[] = [];
  /** What the rate cap held back before the first waiting result. */
  #heldBefore: HeldBack | undefined;
  readonly #values = new PathReader('result');
  readonly #keys: RecentKeys;
  readonly #throttle: Throttle;
  readonly #sink: Sink;
  readonly #retries: RetrySchedule;
  readonly #setAside: SetAsideList;
  readonly #resender: Resender;
  #stop!: AbortSignal;
  #onWorking!: () => void;

  constructor(
    private readonly spec: DeliverySpec,
    private readonly checkpoint: Checkpoint,
    private readonly context: DeliveryTaskContext,
  ) {
    const fresh = { position: spec.start, delivered: 0, repeats: 0, heldBack: 0, refused: 0, warnings: [] };
    this.#committed = checkpoint.take<DeliveryProgress>('tally') ?? fresh;
    this.#uncommitted = { ...this.#committed };
    this.#lastOrder = checkpoint.take<number>('order') ?? 0;
    this.#digestDueMs = checkpoint.take('digest');
    this.#keys = new RecentKeys(spec.delivery.once, checkpoint, this.#values);
    this.#throttle = new Throttle(spec.delivery.rate, checkpoint.take<ThrottleState>('throttle'));
    const reach = new Reach(spec.allowedTargets);
    this.#sink = sinkTypeOf(spec.delivery).open(spec.delivery, { spec, values: this.#values, checkpoint, reach });
    const target = digestOf(JSON.stringify([spec.delivery, spec.mail, spec.allowedTargets]));
    this.#retries = new RetrySchedule(checkpoint, target);
    this.#setAside = new SetAsideList(checkpoint);
    this.#resender = new Resender(spec, this.#setAside, this.#sink, checkpoint, context.log);
    this.stats = this.#currentStats();
  }

  async run(stop: AbortSignal, onWorking: () => void): Promise<void> {
    this.#stop = stop;
    this.#onWorking = onWorking;
    await this.#followOrders();
    while (!this.spec.isPaused && (!this.#uncommitted.isEnded || this.#resender.dueMs < Infinity)) {
      if (this.#uncommitted.isEnded) await sleepOrThrow(this.#resender.dueMs - Date.now(), stop);
      if (Date.now() >= this.#resender.dueMs) {
        await this.#resender.step(stop);
        await this.#commitWithoutPosition();
      }
      if (!this.#uncommitted.isEnded) await this.#advance();
    }
  }

  async #followOrders(): Promise<void> {
    const orders = this.spec.orders.filter(({ serial }) => serial > this.#lastOrder);
    if (orders.length === 0) return;
    for (const { action } of orders) this.#follow(action);
    this.#lastOrder = orders[orders.length - 1].serial;
    this.checkpoint.set('order', this.#lastOrder);
    await this.#commitWithoutPosition();
  }

  #follow({ kind, positions }: DeliveryAction): void {
    switch (kind) {
      case 'retry':
        return this.#retries.end();
      case 'skip':
        return this.#retries.skip(positions[0]);
      case 'resend':
        this.#resender.resend(positions);
        return this.#retries.end();
      case 'discard':
        for (const position of positions) this.#setAside.delete(position);
    }
  }

  /** Reads once, and sends what is due. */
  async #advance(): Promise<void> {
    const { records, closing } = await this.#read();
    const hasDamage = records.some(({ bytes }) => isDamaged(bytes));
    for (const record of hasDamage ? records : joinPackets(records)) {
      if (hasDamage && isDamaged(record.bytes)) this.#setAsideUpTo(record.first + record.count);
      else await this.#takeAll(record);
    }
    if (!closing && (await this.#isCollecting())) return;
    await this.#flush();
    if (closing || Date.now() >= this.#throttle.endMs) await this.#notify();
    if (closing) this.#uncommitted.isEnded = true;
    if (closing || this.#uncommitted.position > this.#committed.position) await this.#commit();
  }

  /** Waits for results, but no longer than until a digest, a notice or a resending is due. */
  async #read(): Promise<LogReadResult> {
    const progress = this.#uncommitted;
    const enough = new AbortController();
    const noticeMs = this.#writesNotices && this.#throttle.state.heldBack ? this.#throttle.endMs : Infinity;
    const dueMs = Math.min(this.#waiting.length > 0 ? (this.#digestDueMs ?? 0) : noticeMs, this.#resender.dueMs);
    const timer = setTimeout(() => enough.abort(), Math.max(0, Math.min(WAIT_MS_MAX, dueMs - Date.now())));
    const listener = addAbortListener(this.#stop, () => enough.abort());
    try {
      return await this.context.log.read({ topic: this.spec.results, partition: 0 }, progress.position, enough.signal);
    } catch (error) {
      if (!(error instanceof Expired)) throw error;
      progress.refused += error.start - progress.position;
      progress.warnings = withWarnings(progress.warnings, [
        'some results were not delivered: they passed their retention before they could be sent',
      ]);
      progress.position = error.start;
      return { records: [] };
    } finally {
      clearTimeout(timer);
      listener[Symbol.dispose]();
      this.#stop.throwIfAborted();
    }
  }

  /** Sets aside the results of a damaged record. They can never be sent, and must not hold up the later ones. */
  #setAsideUpTo(end: number): void {
    const progress = this.#uncommitted;
    for (; progress.position < end; progress.position++) {
      progress.refused++;
      this.#resender.add({ ...failureOfAll(DAMAGED), position: progress.position });
    }
  }

  /** Takes a record's results, and yields to the thread's other work after each slice, since writing may take long. */
  async #takeAll({ first, count, bytes }: LogRecord): Promise<void> {
    const slices = sliceResults(bytes, this.#values.needsFields ? EVERYTHING : NOTHING);
    const progress = this.#uncommitted;
    while (progress.position < first + count) {
      const start = progress.position - first;
      let end = start;
      for (let size = 0; end < count && size < SLICE_BYTES; end++) size += slices.bytesOf(end);
      const startMs = performance.now();
      const batch = slices.slice(start, end);
      for (let row = 0; row < batch.length; row++) {
        await this.#take(resultAt(progress.position, batch, row, this.spec), progress.position);
        if (row === 0) this.context.noteWork(performance.now() - startMs);
        progress.position++;
        if (this.#waiting.length >= this.#sink.messagesMax) await this.#flush();
      }
      await setImmediate();
    }
  }

  async #take(result: SinkResult, position: number): Promise<void> {
    const nowMs = Date.now();
    const key = this.#keys.keyOf(result.batch, result.row);
    const throttle = this.#throttle;
    if (this.#keys.has(key, nowMs)) return void this.#uncommitted.repeats++;
    if (!throttle.hasRoom(nowMs)) {
      this.#uncommitted.heldBack++;
      return throttle.holdBack(result.number);
    }
    // The notice of held-back results goes out before the next result, but after a digest that is being collected.
    if (throttle.state.heldBack && this.#sink.digestSeconds === undefined) {
      await this.#flush();
      await this.#notify();
    }
    try {
      this.#waiting.push({ position, key, message: this.#sink.write(result) });
    } catch (error) {
      if (!(error instanceof Undeliverable)) throw error;
      this.#uncommitted.refused++;
      return this.#resender.add({ ...failureOfAll(error.message), position });
    }
    if (!this.#writesNotices) this.#heldBefore ??= throttle.takeHeldBack();
    this.#keys.add(key, nowMs);
    throttle.pass(nowMs);
  }

  get #writesNotices(): boolean {
    return this.#sink.writeNotice !== undefined;
  }

  async #isCollecting(): Promise<boolean> {
    const { digestSeconds } = this.#sink;
    if (this.#waiting.length === 0 || digestSeconds === undefined) return false;
    const latestMs = Date.now() + digestSeconds * 1000;
    if ((this.#digestDueMs ?? Infinity) > latestMs) {
      this.checkpoint.set('digest', (this.#digestDueMs = latestMs));
      await this.#commitWithoutPosition();
    }
    return Date.now() < (this.#digestDueMs as number);
  }

  async #flush(): Promise<void> {
    const waiting = this.#waiting;
    const heldBack = this.#heldBefore;
    if (waiting.length === 0) return;
    const messages = waiting.map(({ message }) => message);
    const failure = await this.#send({ messages, heldBack }, waiting[0].position);
    if (failure) for (const { position } of waiting) this.#resender.add({ ...failure, position });
    if (failure?.takenBy.length === 0) {
      // Nobody has been told, so a later result with the same key is no repeat.
      for (const { key } of waiting) this.#keys.forget(key);
      if (heldBack) this.#throttle.putBack(heldBack);
      this.#uncommitted.refused += waiting.length;
    } else {
      this.#uncommitted.delivered += waiting.length;
      this.#uncommitted.activeMs = Date.now();
    }
    if (this.#digestDueMs !== undefined) this.checkpoint.set('digest', undefined);
    this.#digestDueMs = undefined;
    this.#heldBefore = undefined;
    this.#waiting = [];
    await this.#commit();
  }

  async #notify(): Promise<void> {
    const notice = this.#writesNotices ? this.#throttle.takeHeldBack() : undefined;
    if (!notice) return;
    const position = this.spec.firstResult + notice.first - 1;
    const failure = await this.#send({ messages: [noticeOf(notice, this.spec, this.#sink)] }, position);
    if (failure) this.#resender.add({ ...failure, position, notice });
    await this.#commit();
  }

  /** Tries until the receiver takes or refuses the sending, or the owner skips it. `position` is its first result's. */
  async #send(sending: Sending<unknown>, position: number): Promise<SendFailure | undefined> {
    const retries = this.#retries;
    for (;;) {
      await retries.wait(this.#stop);
      try {
        const skipped = retries.reasonToSkip(position);
        const failure = skipped ? failureOfAll(skipped) : await this.#sink.send(sending, this.#stop);
        retries.reset();
        return failure;
      } catch (error) {
        this.#stop.throwIfAborted();
        if (error instanceof Undeliverable) {
          if (error instanceof DoubtfulRefusal) retries.noteDoubtfulRefusal(error.message);
          else retries.reset();
          return failureOfAll(error.message);
        }
        retries.noteFailure(error as Error, position);
        await this.#commitWithoutPosition();
      }
    }
  }

  /** Commits everything, including the position. Call it only when no result is waiting to be sent. */
  async #commit(): Promise<void> {
    const { checkpoint } = this;
    this.#uncommitted.warnings = withWarnings(this.#uncommitted.warnings, this.#values.warnings());
    checkpoint.set('tally', this.#uncommitted);
    if (this.spec.delivery.rate || this.#uncommitted.heldBack > 0) checkpoint.set('throttle', this.#throttle.state);
    this.#keys.save(Date.now());
    this.#retries.noteIdle();
    this.#committed = { ...this.#uncommitted };
    await this.#commitWithoutPosition();
  }

  /** Commits only the entries that don't depend on the position. */
  async #commitWithoutPosition(): Promise<void> {
    this.#setAside.save();
    await this.checkpoint.commit();
    this.stats = this.#currentStats();
    this.#onWorking();
  }

  #currentStats(): DeliveryStats {
    const progress = this.#committed;
    const { recovered } = this.#resender;
    const { setAside, retrying, warnings } = this.#setAside.summary;
    return {
      ...progress,
      delivered: progress.delivered + recovered,
      refused: progress.refused - recovered,
      setAside,
      retrying,
      warnings: [...progress.warnings, ...warnings],
      isEnded: progress.isEnded && retrying === 0,
      retry: this.#retries.retry,
      lastOrder: this.#lastOrder,
    };
  }
}
