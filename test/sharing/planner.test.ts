import { needOf } from '#containment';
import { hasDrifted, summarize } from '#planner';
import { ndjson, plan, read } from '../engine/run-query.js';
import { photonCosts, Planning } from './planning.js';

const LINE = { ab: null, bc: null };
const STREAM_BYTES = photonCosts().whole.bytes;
const WHOLE = 'for $p in stream("s") return $p';
const above = (keV: number) => `for $p in stream("s")[en >= ${keV}] return <e>{$p/en}</e>`;
const averages = (window: string) => `for $w in stream("s")[en >= 1] |count ${window}| return <e>{avg($w/en)}</e>`;

test.each([
  ['conventional', ['ab: the whole stream', 'ab: the whole stream', 'bc: the whole stream']],
  ['shortest-path', ['aa: results', 'aa: results', 'ab: results', 'ab: results', 'bc: results']],
  ['cost-based', ['ab: en of items where en >= 1', 'bc: en of items where en >= 2']],
] as const)('%s planning of two queries', (strategy, flows) => {
  const planning = new Planning(LINE);
  planning.add('wide', 'b', above(1), strategy);
  expect(planning.add('narrow', 'c', above(2), strategy).decision.isReusing).toBe(strategy === 'cost-based');
  expect(planning.flows).toEqual(flows);
});

test('peers without links run every query at the source', () => {
  const planning = new Planning({});
  expect(planning.add('q', 'c', above(1)).peer).toBe('a');
  expect(planning.flows).toEqual([]);
});

test('a flow is widened for a new query, narrowed when that has left, and stopped with its last reader', () => {
  const planning = new Planning(LINE);
  planning.add('narrow', 'c', above(2));
  const narrow = planning.flows;
  planning.now = 10;
  planning.add('wide', 'b', above(1));
  expect(planning.flows).toEqual(['ab: en of items where en >= 1', narrow[1]]);
  planning.now = 20;
  planning.remove('wide');
  expect(planning.flows).toEqual(narrow);
  planning.remove('narrow');
  expect(planning.routing.flows.size).toBe(0);
});

test('removing the query that started a flow leaves it to its other reader', () => {
  const planning = new Planning(LINE);
  planning.add('first', 'c', above(1));
  planning.add('second', 'b', above(1));
  planning.remove('first');
  expect(planning.flows).toEqual(['ab: en of items where en >= 1']);
});

test('a rare item with many columns gets a flow of its own, rather than widening a busy one', () => {
  const planning = new Planning(LINE);
  planning.add('busy', 'b', above(0));
  planning.add('rare', 'b', 'for $p in stream("s")[en >= 2.35] return $p');
  expect(planning.flows).toEqual(['ab: en of items where en >= 0', 'ab: whole items where en >= 2.35']);
});

test.each([
  ['60 step 40', 0, 'panes'],
  ['60 step 40', 7, 'out of phase'],
  ['65 step 40', 0, 'no multiple'],
])('count %s from item %i, beside count 20 step 10: %s', (window, start, outcome) => {
  const planning = new Planning(LINE);
  planning.add('fine', 'b', averages('20 step 10'));
  const [pane] = planning.routing.flows.keys();
  planning.now = start;
  expect(pane in planning.add('coarse', 'c', averages(window)).decision.taken).toBe(outcome === 'panes');
});

describe('on a triangle', () => {
  const triangle = (direct: number | null) => ({ ab: null, bc: null, ac: direct });
  const links = ({ flows }: Planning) => flows.map((flow) => flow.slice(0, 2));

  test('a full link is bypassed, and is named among the alternatives', () => {
    const planning = new Planning(triangle(STREAM_BYTES / 100));
    const { alternatives } = planning.add('q', 'c', WHOLE).decision;
    expect(links(planning)).toEqual(['ab', 'bc']);
    expect(alternatives[0].obstacle).toMatch(/the link from "a" to "c"/);
  });

  test('the other strategies are refused by it', () => {
    const planning = new Planning(triangle(1.5 * STREAM_BYTES));
    planning.add('first', 'c', WHOLE, 'conventional');
    expect(() => planning.add('second', 'c', WHOLE, 'conventional')).toThrow(
      /the link from "a" to "c" would have to carry/,
    );
  });

  test('a flow leaves a link that the stream has outgrown, and returns when it fits again', () => {
    const planning = new Planning(triangle(1.5 * STREAM_BYTES));
    planning.add('q', 'c', WHOLE);
    const ways = [100, 200, 100].map((rate) => {
      planning.costs = photonCosts(rate);
      planning.now += 10;
      planning.replan();
      return links(planning);
    });
    expect(ways).toEqual([['ac'], ['ab', 'bc'], ['ac']]);
  });

  test('a flow leaves a link that is removed', () => {
    const planning = new Planning(triangle(null));
    planning.add('q', 'c', above(1), 'conventional');
    planning.relink(LINE);
    planning.replan();
    expect(links(planning)).toEqual(['ab', 'bc']);
  });
});

test('a full peer is bypassed, or named if there is no way round it', () => {
  const capacities = { b: 1e-9 };
  const planning = new Planning({ ...LINE, ad: null, de: null, ec: null }, capacities);
  planning.add('q', 'c', WHOLE);
  expect(planning.flows.map((flow) => flow.slice(0, 2))).toEqual(['ad', 'de', 'ec']);
  expect(() => new Planning(LINE, capacities).add('q', 'c', WHOLE)).toThrow(/the peer "b" would need/);
});

test('a peer that no links lead to is refused', () => {
  expect(() => new Planning({ ba: null }).add('q', 'b', WHOLE)).toThrow(
    `no links lead from the stream's peer "a" to "b"`,
  );
});

test('the share of a filter is estimated from columns together', () => {
  const costs = photonCosts();
  const box = 'coord/cel/ra >= 120 and coord/cel/ra <= 138 and coord/cel/dec >= -49 and coord/cel/dec <= -40';
  // The generator draws 40% of its photons from this box.
  expect(costs.rateOf(needOf(plan(`for $p in stream("s")[${box}] return $p`))).items).toBeCloseTo(40, -1);
});

test('statistics drift with the rate or the values, but not as time passes', async () => {
  const statistics = async (rate: number, firstTime: number, leastFlux: number) => {
    const text = ndjson(
      Array.from({ length: 1000 }, (_, i) => ({ time: firstTime + i, flux: leastFlux + ((i * 37) % 100) })),
    );
    return summarize([{ batch: (await read(text))[0], bytes: text.length }], rate);
  };
  const before = await statistics(100, 1000, 100);
  const later = await Promise.all([statistics(110, 5000, 105), statistics(150, 1000, 100), statistics(100, 1000, 130)]);
  expect(later.map((now) => hasDrifted(before, now))).toEqual([false, true, true]);
});
