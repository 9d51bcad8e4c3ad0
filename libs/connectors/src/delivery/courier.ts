import { addAbortListener } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { DeliverySpec, DeliveryTally } from '#control';
import { Expired, type Log, type LogRecord, type Reading } from '#log';
import type { Checkpoint } from '#pipeline';
import { decodeResults, joinPackets } from '#records';
import { rest, withWarnings } from '../connector.js';
import { digestOf } from '../digest.js';
import { RecentKeys } from '../recent-keys.js';
import { ValueReader } from '../value-reader.js';
import { emailOutlet } from './email-outlet.js';
import { kafkaOutlet } from './kafka-outlet.js';
import { Deferred, Undeliverable, type HeldBack, type Outlet, type Result } from './outlet.js';
import { noticeOf, Throttle, type ThrottleState } from './throttle.js';
import { webhookOutlet } from './webhook-outlet.js';

const RETRY_MS = { first: 1000, most: 5 * 60_000, asked: 3600_000 };
/** A timer can't be set for weeks. */
const WAIT_MS_MAX = 3600_000;

type Retry = NonNullable<DeliveryTally['retry']> & { readonly target: string };
type Draft = { -readonly [Key in keyof DeliveryTally]: DeliveryTally[Key] };

function outletOf(spec: DeliverySpec, values: ValueReader, checkpoint: Checkpoint): Outlet {
  const { delivery } = spec;
  switch (delivery.type) {
    case 'webhook':
      return webhookOutlet(delivery, spec, values);
    case 'email':
      return emailOutlet(delivery, spec, values);
    case 'kafka':
      return kafkaOutlet(delivery, spec, values, checkpoint);
  }
}

/**
 * Runs a delivery. It reads the results at its own pace, and commits its position after each sending, so that a crash
 * repeats at most that one. Back-off and a digest's time are committed apart, without the position.
 */
export class Courier {
  #committed: DeliveryTally;
  readonly #draft: Draft;
  #retry: Retry | undefined;
  #digestDueMs: number | undefined;
  #letters: unknown[] = [];
  /** What was held back before the first of the letters. */
  #heldBefore: HeldBack | undefined;
  readonly #values = new ValueReader('result');
  readonly #keys: RecentKeys;
  readonly #throttle: Throttle;
  readonly #outlet: Outlet;
  /** Tells one definition from another, so that a mended one is tried at once. */
  readonly #target: string;
  #stop!: AbortSignal;
  #onWorking!: () => void;

  constructor(
    private readonly spec: DeliverySpec,
    private readonly checkpoint: Checkpoint,
    private readonly log: Log,
  ) {
    const fresh = { position: spec.start, delivered: 0, repeats: 0, heldBack: 0, refused: 0, warnings: [] };
    this.#committed = checkpoint.take<DeliveryTally>('tally') ?? fresh;
    this.#draft = { ...this.#committed };
    this.#target = digestOf(JSON.stringify([spec.delivery, spec.mail, spec.allowedTargets]));
    const retry = checkpoint.take<Retry>('retry');
    this.#retry = retry && (retry.target === this.#target ? retry : { ...retry, attempts: 0, atMs: 0 });
    this.#digestDueMs = checkpoint.take('digest');
    this.#keys = new RecentKeys(spec.delivery.once, checkpoint, this.#values);
    this.#throttle = new Throttle(spec.delivery.rate, checkpoint.take<ThrottleState>('throttle'));
    this.#outlet = outletOf(spec, this.#values, checkpoint);
  }

  get tally(): DeliveryTally {
    return this.#retry ? { ...this.#committed, retry: this.#retry } : this.#committed;
  }

  async run(stop: AbortSignal, onWorking: () => void): Promise<void> {
    [this.#stop, this.#onWorking] = [stop, onWorking];
    while (!this.spec.isPaused && !this.#draft.isEnded) {
      const { records, closing } = await this.#read();
      for (const record of joinPackets(records)) await this.#takeAll(record);
      if (!closing && (await this.#isCollecting())) continue;
      await this.#flush();
      if (closing || Date.now() >= this.#throttle.endMs) await this.#notify();
      if (closing) this.#draft.isEnded = true;
      if (closing || this.#draft.position > this.#committed.position) await this.#commit();
    }
  }

  /** Waits for results, but not past the time for a digest or a notice. */
  async #read(): Promise<Reading> {
    const [draft, enough] = [this.#draft, new AbortController()];
    const noticeMs = this.#outlet.notify && this.#throttle.state.heldBack ? this.#throttle.endMs : Infinity;
    const dueMs = this.#letters.length > 0 ? (this.#digestDueMs ?? 0) : noticeMs;
    const timer = setTimeout(() => enough.abort(), Math.max(0, Math.min(WAIT_MS_MAX, dueMs - Date.now())));
    const listener = addAbortListener(this.#stop, () => enough.abort());
    try {
      return await this.log.read({ topic: this.spec.results, partition: 0 }, draft.position, enough.signal);
    } catch (error) {
      if (!(error instanceof Expired)) throw error;
      this.#refuse(error.start - draft.position, 'they passed their retention before they could be sent');
      draft.position = error.start;
      return { records: [] };
    } finally {
      clearTimeout(timer);
      listener[Symbol.dispose]();
      this.#stop.throwIfAborted();
    }
  }

  async #takeAll({ first, bytes }: LogRecord): Promise<void> {
    const [batch, draft, { id, firstResult }] = [decodeResults(bytes), this.#draft, this.spec];
    while (draft.position < first + batch.length) {
      const [row, next] = [draft.position - first, draft.position + 1];
      await this.#take({ batch, row, number: next - firstResult, key: `${id}-${next}` });
      draft.position++;
      if (this.#letters.length >= this.#outlet.lettersMax) await this.#flush();
    }
    await setImmediate();
  }

  async #take(result: Result): Promise<void> {
    const [nowMs, key, throttle] = [Date.now(), this.#keys.keyOf(result.batch, result.row), this.#throttle];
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
      this.#letters.push(this.#outlet.write(result));
    } catch (error) {
      if (!(error instanceof Undeliverable)) throw error;
      return this.#refuse(1, error.message);
    }
    if (!this.#outlet.notify) this.#heldBefore ??= throttle.takeHeldBack();
    this.#keys.add(key, nowMs);
    throttle.pass(nowMs);
  }

  get #digestSeconds(): number | undefined {
    const { delivery } = this.spec;
    return delivery.type === 'email' ? delivery.digestSeconds : undefined;
  }

  async #isCollecting(): Promise<boolean> {
    if (this.#letters.length === 0 || this.#digestSeconds === undefined) return false;
    const latestMs = Date.now() + this.#digestSeconds * 1000;
    if ((this.#digestDueMs ?? Infinity) > latestMs) {
      this.checkpoint.set('digest', (this.#digestDueMs = latestMs));
      await this.checkpoint.commit();
    }
    return Date.now() < (this.#digestDueMs as number);
  }

  async #flush(): Promise<void> {
    const [letters, heldBack] = [this.#letters, this.#heldBefore];
    if (letters.length === 0) return;
    const refusal = await this.#persist(() => this.#outlet.send(letters, heldBack, this.#stop));
    if (refusal !== undefined) this.#refuse(letters.length, refusal);
    else [this.#draft.delivered, this.#draft.activeMs] = [this.#draft.delivered + letters.length, Date.now()];
    if (this.#digestDueMs !== undefined) this.checkpoint.set('digest', undefined);
    [this.#letters, this.#heldBefore, this.#digestDueMs] = [[], undefined, undefined];
    await this.#commit();
  }

  async #notify(): Promise<void> {
    const notify = this.#outlet.notify?.bind(this.#outlet);
    const heldBack = notify && this.#throttle.takeHeldBack();
    if (!notify || !heldBack) return;
    const { id, subscription, firstResult } = this.spec;
    const key = `${id}-held-${firstResult + heldBack.first}`;
    await this.#persist(() => notify(noticeOf(heldBack, subscription), key, this.#stop));
    await this.#commit();
  }

  /** Tries until it works. Returns the reason if it never can. */
  async #persist(send: () => Promise<string[]>): Promise<string | undefined> {
    for (;;) {
      if (this.#retry) await rest(this.#retry.atMs - Date.now(), this.#stop);
      this.#stop.throwIfAborted();
      try {
        this.#draft.warnings = withWarnings(this.#draft.warnings, await send());
        return undefined;
      } catch (error) {
        this.#stop.throwIfAborted();
        if (error instanceof Undeliverable) return error.message;
        await this.#backOff(error as Error);
      }
    }
  }

  async #backOff(error: Error): Promise<void> {
    const attempts = (this.#retry?.attempts ?? 0) + 1;
    const askedMs = error instanceof Deferred ? Math.min(error.waitMs, RETRY_MS.asked) : 0;
    const atMs = Date.now() + Math.max(askedMs, Math.min(RETRY_MS.first * 2 ** (attempts - 1), RETRY_MS.most));
    this.checkpoint.set('retry', (this.#retry = { attempts, atMs, reason: error.message, target: this.#target }));
    await this.checkpoint.commit();
    this.#onWorking();
  }

  #refuse(count: number, reason: string): void {
    this.#draft.refused += count;
    this.#draft.warnings = withWarnings(this.#draft.warnings, [`some results were not delivered: ${reason}`]);
  }

  /** Only when no letter waits. */
  async #commit(): Promise<void> {
    const { checkpoint } = this;
    this.#draft.warnings = withWarnings(this.#draft.warnings, this.#values.warnings());
    checkpoint.set('tally', this.#draft);
    if (this.spec.delivery.rate || this.#draft.heldBack > 0) checkpoint.set('throttle', this.#throttle.state);
    if (this.#retry) checkpoint.set('retry', (this.#retry = undefined));
    this.#keys.save(Date.now());
    await checkpoint.commit();
    this.#committed = { ...this.#draft };
    this.#onWorking();
  }
}
