/** A plugin whose exports do what the built-in functions do, or what a test can work out. */
export const PROBE = `
import { defineAggregate, defineFunction, defineOperator } from 'starglobe/sdk';

const of = (type, more = {}) => ({ type, description: 'A value.', ...more });
const number = of('number');
const about = { description: 'A probe.' };
const unary = (call, pure = true) =>
  defineFunction({ ...about, pure, inputs: { x: number }, outputs: { y: number }, call: ({ x }) => ({ y: call(x) }) });

export const magnitude = unary(Math.abs);
export const logged = unary((x) => (console.log(x), x));
export const impure = unary((x) => (console.log(x), x), false);
export const picky = unary((x) => {
  if (x === 2) throw new RangeError('two');
  return x;
});
export const wrong = unary((x) => (x === 2 ? '2' : x));

export const divide = defineFunction({
  ...about,
  pure: true,
  inputs: { x: of('integer') },
  parameters: { by: of('integer', { min: 1, default: 2 }) },
  outputs: { quotient: of('integer', { unit: 'm' }), rest: of('integer', { optional: true }) },
  call: ({ x }, { by }) => (x < 0 ? undefined : { quotient: Math.floor(x / by), rest: x % by || undefined }),
});

export const echo = defineFunction({
  ...about,
  inputs: { id: of('long'), text: of('string'), flag: of('boolean', { optional: true }), all: of('number', { list: true, optional: true }) },
  outputs: { next: of('long'), text: of('string'), flag: of('boolean', { optional: true }), all: of('number', { list: true }) },
  call: ({ id, ...rest }) => ({ next: id + 1n, ...rest }),
});

export const total = defineFunction({
  ...about,
  inputs: { all: of('number', { list: true }) },
  parameters: { weights: of('number', { list: true, default: [1, 2] }), turns: of('boolean', { default: false }) },
  outputs: { sum: number },
  call: ({ all }, { weights, turns }) => ({ sum: (turns ? weights.reverse() : weights).reduce((sum, weight, i) => sum + weight * all[i], 0) }),
});

export const sloppy = defineFunction({
  ...about,
  inputs: { x: number },
  outputs: { magErr: of('number', { optional: true }) },
  call: () => ({ magerr: 1 }),
  split: ({ x }) => [[{ x }], [{ inputs: { X: x } }], [{}]][x],
  merge: ([result]) => result,
});

export const later = defineFunction({ ...about, inputs: { x: number }, outputs: { y: number }, call: async ({ x }) => ({ y: x }) });

export const mistaken = defineOperator({
  ...about,
  inputs: { items: { n: number } },
  parameters: { how: of('string') },
  outputs: { y: number },
  clock: 'n',
  open: ({ parameters, writer, setTimer }) =>
    ({
      async: { async next() { throw new Error('unheard'); } },
      then: { next() { Promise.resolve().then(() => writer.write({ y: 1 })); } },
      end: { next() {}, end() {} },
      returns: { next: ({ n }) => ({ y: n }) },
      timerless: { next: ({ n }) => setTimer(n) },
      timer: { next: ({ n }) => (writer.write({ y: n }), setTimer(2.5)), timer() { throw new Error('late'); } },
    })[parameters.how],
});

export const json = defineFunction({
  ...about,
  inputs: { item: of('item') },
  outputs: { text: of('string') },
  call: ({ item }) => ({ text: JSON.stringify(item) }),
});

export const greatest = defineAggregate({
  ...about,
  pure: true,
  inputs: { x: number },
  outputs: { y: number },
  call: ({ x }) => ({ y: Math.max(...x) }),
});

export const pairs = defineAggregate({
  ...about,
  inputs: { a: number, b: of('string') },
  outputs: { text: of('string') },
  call: ({ a, b }) => ({ text: a.map((value, i) => value + b[i]).join() }),
  split: ({ a, b }) => a.map((value, i) => ({ inputs: { a: [value], b: [b[i]] } })),
  merge: (results) => ({ text: results.map(({ text }) => text).join() }),
});

export const repeat = defineOperator({
  ...about,
  pure: true,
  inputs: { items: { n: of('integer') } },
  outputs: { copy: of('integer') },
  open: ({ writer }) => ({
    next({ n }) {
      for (let copy = 1; copy <= n; copy++) writer.forward({ copy });
      if (n === 3) throw new Error('three');
    },
  }),
});

/** For each key, the sum of both streams' values in each ten units of time. */
export const bins = defineOperator({
  ...about,
  inputs: { plus: { t: number, key: of('string'), v: number }, minus: { t: number, key: of('string'), v: number } },
  outputs: { end: number, key: of('string'), sum: number },
  clock: 't',
  open: ({ state, writer, setTimer }) => ({
    next({ t, key, v }, stream) {
      const end = 10 * Math.floor(t / 10) + 10;
      state.set(end + key, (state.get(end + key) ?? 0) + (stream === 'plus' ? v : -v));
      setTimer(end, key);
    },
    timer(end, key) {
      writer.write({ end, key, sum: state.get(end + key) });
      state.delete(end + key);
    },
    close: () => writer.write({ end: Infinity, key: 'left', sum: state.keys().length }),
  }),
});

export const keeps = defineOperator({
  ...about,
  inputs: { items: { kind: of('string') } },
  outputs: { text: of('string') },
  open({ state, writer }) {
    const held = state.get('held') ?? [];
    state.set('held', held);
    const values = { odd: [NaN, -Infinity, -0, 5n, '~n1', undefined, null], map: new Map() };
    return {
      next: ({ kind }) => held.push(values[kind]),
      close: () => writer.write({ text: held.flatMap((list) => Array.from(list, (value) => typeof value + (Object.is(value, -0) ? '-0' : value))).join() }),
    };
  },
});
`;
