import { addAbortListener } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Expired } from '#common';
import type { DeliveryAction, DeliverySpec, DeliveryStats } from '#control';
import { EVERYTHING, NOTHING } from '#formats';
import type { LogRecord, Reading } from '#log';
import { DoubtfulRefusal, Undeliverable, type Failure } from '#notify';
import { isDamaged, joinPackets, sliceResults } from '#records';
import type { Checkpoint, ConnectorContext } from '#runtime';
import { rest, withWarnings } from '../connector.js';
import { digestOf } from '../digest.js';
import { RecentKeys } from '../recent-keys.js';
import { ValueReader } from '../value-reader.js';
import { BackOff } from './back-off.js';
import { emailSink } from './email-sink.js';
import { kafkaSink } from './kafka-sink.js';
import { Resender } from './resender.js';
import { DAMAGED } from './result-finder.js';
import { SetAsideList } from './set-aside.js';
import { failureOfAll, resultAt, type HeldBack, type Result, type Sending, type Sink } from './sink.js';
import { noticeOf, Throttle, type ThrottleState } from './throttle.js';
import { webhookSink } from './webhook-sink.js';

/** A timer can't be set for weeks. */
const WAIT_MS_MAX = 3600_000;

/** Of stored results, how much is decoded and written at a time. */
const SLICE_BYTES = 64 * 1024;

export type DeliveryTaskContext = Pick<ConnectorContext, 'log' | 'noteWork'>;

/** How far the first sendings of the results have come. The checkpoint stores it as `tally`. */
type Progress = Omit<DeliveryStats, 'retry' | 'setAside' | 'retrying' | 'lastOrder'>;

/** A result that is written and waits for its sending. */
interface Waiting {
  readonly position: number;
  readonly letter: unknown;
  /** Its key for `once`. */
  readonly key: string | undefined;
}

function sinkOf(spec: DeliverySpec, values: ValueReader, checkpoint: Checkpoint): Sink {
  const { delivery } = spec;
  switch (delivery.type) {
    case 'webhook':
      return webhookSink(delivery, spec, values);
    case 'email':
      return emailSink(delivery, spec, values);
    case 'kafka':
      return kafkaSink(delivery, spec, values, checkpoint);
  }
}

/**
 * Runs a delivery. It reads the results at its own pace, and commits its position after each sending, so that a crash
 * repeats at most that one. Back-off, a digest's time and resendings are committed apart, without the position.
 */
export class DeliveryTask {
  /** As it was last committed. */
  stats: DeliveryStats;
  #committed: Progress;
  readonly #draft: { -readonly [Key in keyof Progress]: Progress[Key] };
  #lastOrder: number;
  #digestDueMs: number | undefined;
  #waiting: Waiting[] = [];
  /** What was held back before the first result that waits. */
  #heldBefore: HeldBack | undefined;
  readonly #values = new ValueReader('result');
  readonly #keys: RecentKeys;
  readonly #throttle: Throttle;
  readonly #sink: Sink;
  readonly #backOff: BackOff;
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
    this.#committed = checkpoint.take<Progress>('tally') ?? fresh;
    this.#draft = { ...this.#committed };
    this.#lastOrder = checkpoint.take<number>('order') ?? 0;
    this.#digestDueMs = checkpoint.take('digest');
    this.#keys = new RecentKeys(spec.delivery.once, checkpoint, this.#values);
    this.#throttle = new Throttle(spec.delivery.rate, checkpoint.take<ThrottleState>('throttle'));
    this.#sink = sinkOf(spec, this.#values, checkpoint);
    this.#backOff = new BackOff(checkpoint, digestOf(JSON.stringify([spec.delivery, spec.mail, spec.allowedTargets])));
    this.#setAside = new SetAsideList(checkpoint);
    this.#resender = new Resender(spec, this.#setAside, this.#sink, checkpoint, context.log);
    this.stats = this.#currentStats();
  }

  async run(stop: AbortSignal, onWorking: () => void): Promise<void> {
    this.#stop = stop;
    this.#onWorking = onWorking;
    await this.#followOrders();
    while (!this.spec.isPaused && (!this.#draft.isEnded || this.#resender.dueMs < Infinity)) {
      if (this.#draft.isEnded) await rest(this.#resender.dueMs - Date.now(), stop);
      if (Date.now() >= this.#resender.dueMs) {
        await this.#resender.step(stop);
        await this.#commitApart();
      }
      if (!this.#draft.isEnded) await this.#advance();
    }
  }

  async #followOrders(): Promise<void> {
    const orders = this.spec.orders.filter(({ serial }) => serial > this.#lastOrder);
    if (orders.length === 0) return;
    for (const { action } of orders) this.#follow(action);
    this.#lastOrder = orders[orders.length - 1].serial;
    this.checkpoint.set('order', this.#lastOrder);
    await this.#commitApart();
  }

  #follow({ kind, positions }: DeliveryAction): void {
    switch (kind) {
      case 'retry':
        return this.#backOff.end();
      case 'skip':
        return this.#backOff.skip(positions[0]);
      case 'resend':
        this.#resender.resend(positions);
        return this.#backOff.end();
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
    if (closing) this.#draft.isEnded = true;
    if (closing || this.#draft.position > this.#committed.position) await this.#commit();
  }

  /** Waits for results, but not past the time for a digest, a notice or a resending. */
  async #read(): Promise<Reading> {
    const draft = this.#draft;
    const enough = new AbortController();
    const noticeMs = this.#writesNotices && this.#throttle.state.heldBack ? this.#throttle.endMs : Infinity;
    const dueMs = Math.min(this.#waiting.length > 0 ? (this.#digestDueMs ?? 0) : noticeMs, this.#resender.dueMs);
    const timer = setTimeout(() => enough.abort(), Math.max(0, Math.min(WAIT_MS_MAX, dueMs - Date.now())));
    const listener = addAbortListener(this.#stop, () => enough.abort());
    try {
      return await this.context.log.read({ topic: this.spec.results, partition: 0 }, draft.position, enough.signal);
    } catch (error) {
      if (!(error instanceof Expired)) throw error;
      draft.refused += error.start - draft.position;
      draft.warnings = withWarnings(draft.warnings, [
        'some results were not delivered: they passed their retention before they could be sent',
      ]);
      draft.position = error.start;
      return { records: [] };
    } finally {
      clearTimeout(timer);
      listener[Symbol.dispose]();
      this.#stop.throwIfAborted();
    }
  }

  /** The results of a damaged record can never be sent, and must not hold up the later ones. */
  #setAsideUpTo(end: number): void {
    const draft = this.#draft;
    for (; draft.position < end; draft.position++) {
      draft.refused++;
      this.#resender.add({ ...failureOfAll(DAMAGED), position: draft.position });
    }
  }

  /** It lets the thread's other work in after each slice, since a large result takes long to write. */
  async #takeAll({ first, count, bytes }: LogRecord): Promise<void> {
    const slices = sliceResults(bytes, this.#values.needsFields ? EVERYTHING : NOTHING);
    const draft = this.#draft;
    while (draft.position < first + count) {
      const start = draft.position - first;
      let end = start;
      for (let size = 0; end < count && size < SLICE_BYTES; end++) size += slices.bytesOf(end);
      const startMs = performance.now();
      const batch = slices.slice(start, end);
      for (let row = 0; row < batch.length; row++) {
        await this.#take(resultAt(draft.position, batch, row, this.spec), draft.position);
        if (row === 0) this.context.noteWork(performance.now() - startMs);
        draft.position++;
        if (this.#waiting.length >= this.#sink.lettersMax) await this.#flush();
      }
      await setImmediate();
    }
  }

  async #take(result: Result, position: number): Promise<void> {
    const nowMs = Date.now();
    const key = this.#keys.keyOf(result.batch, result.row);
    const throttle = this.#throttle;
    if (this.#keys.has(key, nowMs)) return void this.#draft.repeats++;
    if (!throttle.hasRoom(nowMs)) {
      this.#draft.heldBack++;
      return throttle.holdBack(result.number);
    }
    // A digest goes on collecting, and its notice follows it.
    if (throttle.state.heldBack && this.#digestSeconds === undefined) {
      await this.#flush();
      await this.#notify();
    }
    try {
      this.#waiting.push({ position, key, letter: this.#sink.write(result) });
    } catch (error) {
      if (!(error instanceof Undeliverable)) throw error;
      this.#draft.refused++;
      return this.#resender.add({ ...failureOfAll(error.message), position });
    }
    if (!this.#writesNotices) this.#heldBefore ??= throttle.takeHeldBack();
    this.#keys.add(key, nowMs);
    throttle.pass(nowMs);
  }

  get #writesNotices(): boolean {
    return this.#sink.writeNotice !== undefined;
  }

  get #digestSeconds(): number | undefined {
    const { delivery } = this.spec;
    return delivery.type === 'email' ? delivery.digestSeconds : undefined;
  }

  async #isCollecting(): Promise<boolean> {
    if (this.#waiting.length === 0 || this.#digestSeconds === undefined) return false;
    const latestMs = Date.now() + this.#digestSeconds * 1000;
    if ((this.#digestDueMs ?? Infinity) > latestMs) {
      this.checkpoint.set('digest', (this.#digestDueMs = latestMs));
      await this.#commitApart();
    }
    return Date.now() < (this.#digestDueMs as number);
  }

  async #flush(): Promise<void> {
    const waiting = this.#waiting;
    const heldBack = this.#heldBefore;
    if (waiting.length === 0) return;
    const failure = await this.#send({ letters: waiting.map(({ letter }) => letter), heldBack }, waiting[0].position);
    if (failure) for (const { position } of waiting) this.#resender.add({ ...failure, position });
    if (failure?.takenBy.length === 0) {
      // Nobody has been told, so a later result with the same key is no repeat.
      for (const { key } of waiting) this.#keys.forget(key);
      if (heldBack) this.#throttle.putBack(heldBack);
      this.#draft.refused += waiting.length;
    } else {
      this.#draft.delivered += waiting.length;
      this.#draft.activeMs = Date.now();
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
    const failure = await this.#send({ letters: [noticeOf(notice, this.spec, this.#sink)] }, position);
    if (failure) this.#resender.add({ ...failure, position, notice });
    await this.#commit();
  }

  /** Tries until the receiver takes or refuses it, or the owner skips it. `position` is that of its first result. */
  async #send(sending: Sending<unknown>, position: number): Promise<Failure | undefined> {
    const backOff = this.#backOff;
    for (;;) {
      await backOff.wait(this.#stop);
      try {
        const skipped = backOff.reasonToSkip(position);
        const failure = skipped ? failureOfAll(skipped) : await this.#sink.send(sending, this.#stop);
        backOff.reset();
        return failure;
      } catch (error) {
        this.#stop.throwIfAborted();
        if (error instanceof Undeliverable) {
          if (error instanceof DoubtfulRefusal) backOff.noteDoubtfulRefusal(error.message);
          else backOff.reset();
          return failureOfAll(error.message);
        }
        backOff.noteFailure(error as Error, position);
        await this.#commitApart();
      }
    }
  }

  /** Commits the position too. Call it only when no result waits. */
  async #commit(): Promise<void> {
    const { checkpoint } = this;
    this.#draft.warnings = withWarnings(this.#draft.warnings, this.#values.warnings());
    checkpoint.set('tally', this.#draft);
    if (this.spec.delivery.rate || this.#draft.heldBack > 0) checkpoint.set('throttle', this.#throttle.state);
    this.#keys.save(Date.now());
    this.#backOff.noteIdle();
    this.#committed = { ...this.#draft };
    await this.#commitApart();
  }

  /** Commits what does not depend on the position. */
  async #commitApart(): Promise<void> {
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
      retry: this.#backOff.retry,
      lastOrder: this.#lastOrder,
    };
  }
}
