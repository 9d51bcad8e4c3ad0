import { isPlaceholder, isText, textOf, type Atomic, type Numeric } from '#batch';
import { sortOrder, type Sortable } from './compare.js';
import { readDate } from './dates.js';

/**
 * An aggregate as a partial result that can be merged in any order. States are plain data, as checkpoints hold them.
 *
 * `takes` says what `add` gets: each present node or value (`items`, as `true`), each number (`numbers`), each
 * number, date or declared string (`ordered`), or once per stream item its first value, even if missing (`heads`).
 */
export interface Aggregator<State = unknown, Value = Atomic | undefined> {
  readonly takes: 'items' | 'numbers' | 'ordered' | 'heads';
  empty(): State;
  /** `arrival` grows with each item of the stream. */
  add(state: State, value: Value, arrival: number): void;
  merge(into: State, from: State): void;
  result(state: State): Atomic | undefined;
}

const count: Aggregator<{ count: number }> = {
  takes: 'items',
  empty: () => ({ count: 0 }),
  add: (state) => void state.count++,
  merge: (into, from) => void (into.count += from.count),
  result: (state) => state.count,
};

/** The state of a sum. `lost` gathers what rounding drops from `sum` (Neumaier's summation). */
interface Sum {
  count: number;
  sum: number;
  lost: number;
}

function addCompensated(state: Sum, value: number): void {
  const sum = state.sum + value;
  state.lost += Math.abs(state.sum) >= Math.abs(value) ? state.sum - sum + value : value - sum + state.sum;
  state.sum = sum;
}

function summing(finish: (sum: number, count: number) => number): Aggregator<Sum, Numeric> {
  return {
    takes: 'numbers',
    empty: () => ({ count: 0, sum: 0, lost: 0 }),
    add(state, value) {
      state.count++;
      addCompensated(state, Number(value));
    },
    merge(into, from) {
      into.count += from.count;
      into.lost += from.lost;
      addCompensated(into, from.sum);
    },
    result: ({ sum, lost, count }) => unlessNaN(finish(Number.isFinite(sum) ? sum + lost : sum, count)),
  };
}

/**
 * The state of a standard deviation. The mean is kept relative to `origin`, which is one of the values, so that a small
 * spread of large times keeps its digits.
 */
interface Spread {
  count: number;
  origin: number;
  mean: number;
  squares: number;
}

function mergeSpread(into: Spread, from: Spread): void {
  if (from.count === 0) return;
  if (into.count === 0) return void Object.assign(into, from);
  const count = into.count + from.count;
  const gap = from.origin - into.origin + (from.mean - into.mean);
  into.squares += from.squares + (gap * gap * into.count * from.count) / count;
  into.mean += (gap * from.count) / count;
  into.count = count;
}

function deviation(lostDegrees: number): Aggregator<Spread, Numeric> {
  return {
    takes: 'numbers',
    empty: () => ({ count: 0, origin: 0, mean: 0, squares: 0 }),
    add: (state, value) => mergeSpread(state, { count: 1, origin: Number(value), mean: 0, squares: 0 }),
    merge: mergeSpread,
    result: ({ count, squares }) =>
      count > lostDegrees ? unlessNaN(Math.sqrt(squares / (count - lostDegrees))) : undefined,
  };
}

/** The state of `min` or `max`. A `placeholder` such as "--" counts among words, but not among numbers or dates. */
interface Extreme {
  best?: Sortable;
  placeholder?: Sortable;
}

function extreme(beats: (a: Sortable, b: Sortable) => boolean): Aggregator<Extreme, Sortable> {
  const add = (state: Extreme, value: Sortable | undefined): void => {
    if (value === undefined) return;
    const kind = isText(value) && isPlaceholder(textOf(value)) ? 'placeholder' : 'best';
    const held = state[kind];
    if (held === undefined || beats(value, held)) state[kind] = value;
  };
  return {
    takes: 'ordered',
    empty: () => ({ best: undefined }),
    add,
    merge(into, from) {
      add(into, from.best);
      add(into, from.placeholder);
    },
    result({ best, placeholder }) {
      if (best === undefined || placeholder === undefined) return best ?? placeholder;
      const isWord = isText(best) && readDate(best) === undefined;
      return isWord && beats(placeholder, best) ? placeholder : best;
    },
  };
}

interface Edge {
  value?: Atomic;
  arrival?: number;
}

function edge(beats: (a: number, b: number) => boolean): Aggregator<Edge> {
  const add = (state: Edge, value: Atomic | undefined, arrival: number | undefined): void => {
    if (arrival === undefined || (state.arrival !== undefined && !beats(arrival, state.arrival))) return;
    state.value = value;
    state.arrival = arrival;
  };
  return {
    takes: 'heads',
    empty: () => ({ value: undefined, arrival: undefined }),
    add,
    merge: (into, from) => add(into, from.value, from.arrival),
    result: (state) => state.value,
  };
}

function unlessNaN(value: number): number | undefined {
  return Number.isNaN(value) ? undefined : value;
}

/**
 * The aggregates by name. WXQuery can't call `first` and `last`, which `[1]` and `[last()]` on a window become, nor
 * `sql:sum`, which is NULL for no values.
 */
export const AGGREGATORS: ReadonlyMap<string, Aggregator> = new Map<string, Aggregator>([
  ['count', count],
  ['sum', summing((sum) => sum)],
  ['sql:sum', summing((sum, count) => (count > 0 ? sum : NaN))],
  ['avg', summing((sum, count) => sum / count)],
  ['min', extreme((a, b) => sortOrder(a, b) < 0)],
  ['max', extreme((a, b) => sortOrder(a, b) > 0)],
  ['stddev', deviation(1)],
  ['stddev-pop', deviation(0)],
  ['first', edge((a, b) => a < b)],
  ['last', edge((a, b) => a > b)],
]);
