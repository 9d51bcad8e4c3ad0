import type { Signature } from '#plan';
import type { Context } from '#sdk';
import { PLUGIN_LIMITS } from '../limits.js';
import { OUTCOME, type StateEntry } from '../protocol.js';
import { StateStore } from './state.js';
import { Fatal, isOutOfMemory, namesOf, refusePromise, traceOf, type OutcomeWriter, type Fields } from './tape.js';

interface Handlers {
  next(inputs: Fields, stream: string): unknown;
  timer?(time: number, key: string): unknown;
  close?(): unknown;
}

export type Open = (context: Context<Fields, Fields>) => Handlers;
type Timer = readonly [time: number, key: string];

const HANDLERS = ['next', 'timer', 'close'];
/** The prefixes of the keys in the operator's store. */
const KEYS = { own: 's', timer: 't', clock: 'c' };

function compareTimers(a: Timer, b: Timer): number {
  return a[0] - b[0] || (a[1] === b[1] ? 0 : a[1] < b[1] ? -1 : 1);
}

/** An operator with its state, timers and clock. */
export class RunningOperator {
  readonly store: StateStore;
  private readonly handlers: Handlers;
  /** The pending timers, with the next one to fire at the end. */
  private readonly timers: Timer[];
  /** The latest time of each stream, or Infinity once that stream has ended. */
  private readonly times: number[];
  private out: OutcomeWriter | undefined;
  private row = 0;
  private written = 0;
  private hasItem = false;

  constructor(
    open: Open,
    private readonly signature: Signature,
    parameters: Fields,
    entries: readonly StateEntry[],
  ) {
    const store = (this.store = new StateStore(entries));
    this.timers = store.keys(KEYS.timer).map((key) => JSON.parse(key) as Timer);
    this.timers.sort((a, b) => compareTimers(b, a));
    this.times = (store.get(KEYS.clock) as number[] | undefined) ?? signature.streams.map(() => -Infinity);
    store.set(KEYS.clock, this.times);
    const own = (key = ''): string => {
      if (signature.pure) throw new Fatal('it is declared pure, so it can have no state');
      return KEYS.own + key;
    };
    try {
      this.handlers = open({
        parameters,
        writer: { write: (values) => this.write(OUTCOME.write, values), forward: (values) => this.forward(values) },
        state: {
          get: <Value>(key: string) => store.get(own(key)) as Value | undefined,
          set: (key, value) => store.set(own(key), value),
          delete: (key) => store.set(own(key), undefined),
          keys: () => store.keys(own()).sort(),
        },
        setTimer: (time, key = '') => this.setTimer([time, String(key)]),
      });
      refusePromise(this.handlers);
      if (typeof (this.handlers as Partial<Handlers> | undefined)?.next !== 'function')
        throw new Fatal('open must return an object with a next function');
      const stray = Object.entries(this.handlers).find(
        ([name, own]) => typeof own === 'function' && !HANDLERS.includes(name),
      );
      if (stray) throw new Fatal(`open returns "${stray[0]}", but the handlers are ${HANDLERS.join(', ')}`);
    } catch (error) {
      throw error instanceof Fatal || isOutOfMemory(error) ? error : new Fatal(`open threw ${traceOf(error)}`);
    }
    store.holdTouched();
  }

  push(stream: number, count: number, read: () => Fields, out: OutcomeWriter): void {
    const { clock, streams } = this.signature;
    const { handlers, times } = this;
    const { name } = streams[stream];
    let inputs: Fields;
    const next = (): unknown => handlers.next(inputs, name);
    this.out = out;
    for (let row = 0; row < count; row++) {
      inputs = read();
      this.row = row;
      this.written = 0;
      if (clock !== undefined) {
        const time = inputs[clock] as number;
        if (time > times[stream] && time < Infinity) times[stream] = time;
        if (this.timers.length > 0) this.fireTimers();
      }
      this.hasItem = true;
      this.attempt(next);
      this.hasItem = false;
    }
  }

  end(stream: number, out: OutcomeWriter): void {
    this.out = out;
    this.row = 0;
    this.written = 0;
    this.times[stream] = Infinity;
    this.fireTimers();
    if (this.times.every((time) => time === Infinity)) this.attempt(() => this.handlers.close?.());
  }

  /** Runs a handler. If the handler throws, what it has written is taken back. */
  private attempt(handle: () => unknown): void {
    const out = this.out as OutcomeWriter;
    const numberCount = out.numbers.length;
    const otherCount = out.others.length;
    try {
      const returned = handle();
      if (typeof returned === 'object' && returned) this.checkReturned(returned, out.numbers.length > numberCount);
    } catch (error) {
      out.cut(numberCount, otherCount);
      out.addThrow(this.row, error, this.hasItem ? OUTCOME.threw : OUTCOME.threwBetweenItems);
      this.written++;
    }
    if (this.written > PLUGIN_LIMITS.outputs) this.flooded();
  }

  private checkReturned(returned: object, hasWritten: boolean): void {
    refusePromise(returned);
    const keys = Object.keys(returned);
    const outputs = namesOf(this.signature.outputs);
    if (!hasWritten && keys.length > 0 && keys.every((key) => outputs.includes(key)))
      throw new Fatal('a handler returns outputs, which go nowhere; give them to writer.write or writer.forward');
  }

  private fireTimers(): void {
    const { timers } = this;
    const clock = Math.min(...this.times);
    // Once the streams have ended, a timer that sets the next would never stop.
    const last = clock === Infinity ? (timers.at(0)?.[0] ?? clock) : clock;
    while (timers.length > 0 && timers[timers.length - 1][0] <= last) {
      const timer = timers.pop() as Timer;
      this.store.set(KEYS.timer + JSON.stringify(timer), undefined);
      this.attempt(() => this.handlers.timer?.(timer[0], timer[1]));
    }
  }

  private setTimer(timer: Timer): void {
    if (this.signature.clock === undefined) throw new Fatal('it sets a timer, but declares no clock');
    if (!Number.isFinite(timer[0])) throw new TypeError(`a timer's time must be a finite number, not ${timer[0]}`);
    const key = KEYS.timer + JSON.stringify(timer);
    if (this.store.get(key)) return;
    if (!this.out) throw new Fatal('open runs again after each move, so it must not set timers');
    if (!this.handlers.timer) throw new Fatal('it sets a timer, but open returns no timer function');
    this.store.set(key, true);
    let low = 0;
    let high = this.timers.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (compareTimers(this.timers[middle], timer) > 0) low = middle + 1;
      else high = middle;
    }
    this.timers.splice(low, 0, timer);
  }

  private forward(values: Fields | undefined): void {
    if (!this.hasItem) throw new TypeError('forward needs an item, so only next can call it; use write');
    this.write(values === undefined ? OUTCOME.forwardBare : OUTCOME.forward, values as Fields);
  }

  private write(kind: number, values: Fields): void {
    if (!this.out) throw new Fatal('open runs again after each move, so it must not write');
    if (++this.written > PLUGIN_LIMITS.outputs) this.flooded();
    if (kind === OUTCOME.forwardBare) this.out.addBare(this.row);
    else this.out.add(kind, this.row, values);
  }

  private flooded(): never {
    throw new Fatal(`it wrote more than ${PLUGIN_LIMITS.outputs} outputs for one item`);
  }
}
