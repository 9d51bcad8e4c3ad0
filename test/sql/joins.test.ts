import { printPlan } from '#plan';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { drive, rowsOf, shuffled, sorted, type Given, type Row } from './support.js';

const SEEDS = Number(process.env.SEEDS ?? 12);
const LATENESS = 3;
const RADIAN = Math.PI / 180;

/** Makes events that are nearly in time order, with ties, near the pole and around RA 0. A few are late. */
function events(random: () => number, count: number, gap: number): Row[] {
  let clock = 0;
  return Array.from({ length: count }, (_, id) => {
    clock += Math.floor(random() * gap * 4) / 2;
    const t = clock - (random() < 0.7 ? 0 : Math.floor(random() * (random() < 0.9 ? LATENESS : 12)));
    const [ra, dec] =
      random() < 0.5 ? [360 * random(), 90 - 3 * random()] : [(357 + 6 * random()) % 360, 4 * random() - 2];
    const k = random() < 0.1 ? null : Math.floor(random() * 3);
    return {
      id,
      t: random() < 0.03 ? null : t,
      stop: t + Math.floor(random() ** 3 * 20),
      k,
      ks: [k ?? 5, 2].slice(0, 1 + (id % 2)),
      ra,
      dec,
      v: random(),
    };
  });
}

function inTime(rows: Row[]) {
  let clock = -Infinity;
  return rows.filter(({ t }) => t !== null && t >= (clock = Math.max(clock, t)) - LATENESS);
}

function haversine(a: Row, b: Row) {
  const square =
    Math.sin(((a.dec - b.dec) * RADIAN) / 2) ** 2 +
    Math.cos(a.dec * RADIAN) * Math.cos(b.dec * RADIAN) * Math.sin(((a.ra - b.ra) * RADIAN) / 2) ** 2;
  return (2 * Math.asin(Math.sqrt(square))) / RADIAN;
}

/** Whether an event is the last of those that have the latest time up to `t`. */
function isInForce(event: Row, all: Row[], t: number, byKey = false) {
  return (
    all
      .filter((other) => other.t <= t && (!byKey || other.k === event.k))
      .sort((a, b) => a.t - b.t)
      .at(-1) === event
  );
}

const same = (a: Row, b: Row) => a.k !== null && a.k === b.k;
const TIMED = { timePath: 'T', tolerance: 1 };
const INTERVAL = { timePath: 't', events: 'interval' } as const;
const PAIR = 'SELECT a.id AS a, b.id AS b FROM';
const TRIPLE = 'SELECT a.id AS a, b.id AS b, c.id AS c FROM';
const wxquery = (where: string) =>
  `for $a in stream("a")/event, $b in stream("b")${where} return <p><a>{data($a/id)}</a><b>{data($b/id)}</b></p>`;

type Holds = (a: Row, b: Row, c: Row, all: Row[][]) => boolean;
const JOINS: [query: string, settings: Given['settings'][], holds: Holds][] = [
  [
    `${PAIR} a JOIN b ON a.k = b.k AND b.t BETWEEN a.t - 2 AND a.t + 5 WHERE a.v > 0.3`,
    [{}, {}],
    (a, b) => same(a, b) && b.t >= a.t - 2 && b.t <= a.t + 5 && a.v > 0.3,
  ],
  [`${PAIR} a, b WHERE b.t > a.t + 4 AND (b.t - a.t) / 2 < 5`, [{}, {}], (a, b) => b.t > a.t + 4 && b.t - a.t < 10],
  [
    `${PAIR} a, b WHERE abs(a.t - b.t) <= 10 AND DISTANCE(a.ra, a.dec, b.ra, b.dec) * 60 < 120`,
    [{}, {}],
    (a, b) => Math.abs(a.t - b.t) <= 10 && haversine(a, b) < 2,
  ],
  [
    `${PAIR} a, b WHERE b.t BETWEEN a.t AND a.stop AND a.k = b.k`,
    [{}, {}],
    (a, b) => b.t >= a.t && b.t <= a.stop && same(a, b),
  ],
  [`${PAIR} a, b WHERE b.t <= a.stop AND a.t <= b.stop`, [TIMED, TIMED], (a, b) => b.t <= a.stop && a.t <= b.stop],
  [`${PAIR} a, b WHERE a.k = b.k`, [TIMED, { timePath: 't' }], (a, b) => same(a, b) && Math.abs(a.t - b.t) <= 1],
  [
    `${PAIR} a, b WHERE abs(a.t - b.t) <= 3 AND abs(a.t - b.t) <= b.k`,
    [{}, {}],
    (a, b) => b.k !== null && Math.abs(a.t - b.t) <= b.k,
  ],
  [
    `${PAIR} a, (SELECT * FROM b WHERE v > 0.4) b`,
    [TIMED, INTERVAL],
    (a, b, _, all) => isInForce(b, all[1], a.t) && b.v > 0.4,
  ],
  [`${PAIR} a, b WHERE a MEETS b`, [{ ...TIMED, endPath: 'stop' }, TIMED], (a, b) => b.t >= a.t && b.t <= a.stop],
  [`${PAIR} a, b WHERE b PRECEDES a WITHIN 6`, [TIMED, TIMED], (a, b) => b.t < a.t && a.t <= b.t + 6],
  [
    `${PAIR} a, b WHERE b.v > 0.4 AND a.v < b.v`,
    [TIMED, INTERVAL],
    (a, b, _, all) => isInForce(b, all[1], a.t) && b.v > 0.4 && a.v < b.v,
  ],
  [
    `${PAIR} a, b WHERE a.k = b.k AND a.v > 0.2`,
    [{ ...INTERVAL, key: 'k' }, TIMED],
    (a, b, _, all) => isInForce(a, all[0], b.t, true) && same(a, b) && a.v > 0.2,
  ],
  [
    `${PAIR} a, b`,
    [TIMED, { ...INTERVAL, key: 'k', endPath: 'stop' }],
    (a, b, _, all) => isInForce(b, all[1], a.t, true) && a.t <= b.stop,
  ],
  [
    `${TRIPLE} a, b, c WHERE abs(a.t - b.t) <= 3 AND c.t BETWEEN b.t AND b.stop AND c.k = a.k`,
    [{}, {}, {}],
    (a, b, c) => Math.abs(a.t - b.t) <= 3 && c.t >= b.t && c.t <= b.stop && same(a, c),
  ],
  [
    `${TRIPLE} a, b, c WHERE c.k = 1`,
    [TIMED, TIMED, INTERVAL],
    (a, b, c, all) => Math.abs(a.t - b.t) <= 1 && isInForce(c, all[2], Math.max(a.t, b.t)) && c.k === 1,
  ],
  [
    wxquery(' where abs($a/t - $b/t) <= 4 and $a/ks = $b/ks'),
    [{}, {}],
    (a, b) => Math.abs(a.t - b.t) <= 4 && a.ks.some((k: number) => b.ks.includes(k)),
  ],
  [
    wxquery(
      '[t >= $a/t and v < 0.8] where $b/t - $a/t < 9 and sky:in-cone($a/ra, $a/dec, $b/ra, $b/dec, 1.5) and $a/k = $b/k',
    ),
    [{}, {}],
    (a, b) => b.t >= a.t && b.v < 0.8 && b.t - a.t < 9 && haversine(a, b) <= 1.5 && same(a, b),
  ],
  [wxquery(' where $b/k = 2'), [TIMED, INTERVAL], (a, b, _, all) => isInForce(b, all[1], a.t) && b.k === 2],
];

function streamsOf(seed: number, settings: Given['settings'][]) {
  const random = seededRandom(seed);
  const rows = settings.map((own) =>
    own?.events ? events(random, 15, 6) : events(random, settings.length === 2 ? 90 : 40, 1),
  );
  const given = Object.fromEntries(
    rows.map((own, i) => ['abc'[i], { rows: own, settings: { ...settings[i], lateness: LATENESS } }]),
  );
  return { random, all: rows.map(inTime), timed: rows.map((own) => own.filter(({ t }) => t !== null)), given };
}

function nestedLoop(all: Row[][], holds: Holds) {
  return all[0].flatMap((a) =>
    all[1].flatMap((b) =>
      (all[2] ?? [{}]).filter((c) => holds(a, b, c, all)).map((c) => ({ a: a.id, b: b.id, c: c.id })),
    ),
  );
}

test.each(JOINS)(
  '%s equals a nested loop under any interleaving, with restarts and sieves',
  async (query, settings, holds) => {
    let total = 0;
    for (let seed = 1; seed <= SEEDS; seed++) {
      const { random, all, timed, given } = streamsOf(seed, settings);
      // Late items are joined too, except where there are interval events.
      const hasIntervals = settings.some((own) => own?.events);
      const expected = nestedLoop(hasIntervals ? all : timed, holds);
      const first = await (await drive(query, given)).shuffle(random);
      const second = await (await drive(query, given)).sieved().shuffle(random);
      expect([seed, sorted(first.rows), sorted(second.rows)]).toEqual([seed, sorted(expected), sorted(expected)]);
      expect(second.problems).toEqual(first.problems);
      if (!hasIntervals) expect(first.problems).toEqual([]);
      expect([...first.checkpoint.keys()].filter((key) => key.includes('items/') && !hasIntervals)).toEqual([]);
      total += expected.length;
    }
    expect(total).toBeGreaterThan(SEEDS * 3);
  },
);

test.each(JOINS)('%s equals a nested loop over shuffled files', async (query, settings, holds) => {
  let total = 0;
  for (let seed = 1; seed <= SEEDS / 4; seed++) {
    const { random, given } = streamsOf(seed, settings);
    for (const stream of Object.values(given)) stream.rows = shuffled(stream.rows, random);
    const timed = Object.values(given).map(({ rows }) => rows.filter(({ t }) => t !== null));
    const expected = nestedLoop(timed, holds);
    const { rows } = await (await drive(query, given)).finite().shuffle(random);
    expect([seed, sorted(rows)]).toEqual([seed, sorted(expected)]);
    total += expected.length;
  }
  expect(total).toBeGreaterThan(SEEDS / 2);
});

test('windows over a join are the same, and in the same order, under any interleaving', async () => {
  const from = 'FROM a, b WHERE b.t BETWEEN a.t - 2 AND a.t + 5';
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { random, all, given } = streamsOf(seed, [{}, {}]);
    const counted = `SELECT FIRST(a.id) AS a, LAST(b.id) AS b ${from} GROUP BY TUMBLE(ROWS, 7)`;
    expect((await (await drive(counted, given)).shuffle(random)).rows).toEqual(await rowsOf(counted, given));
    const counts = new Map<number, number>();
    for (const a of all[0].toSorted((x, y) => x.t - y.t)) {
      const start = Math.floor(a.t / 4) * 4 + 0;
      const n = all[1].filter((b) => b.t >= a.t - 2 && b.t <= a.t + 5).length;
      if (n > 0) counts.set(start, (counts.get(start) ?? 0) + n);
    }
    const timed = await (
      await drive(`SELECT window_start AS start, count(*) AS n ${from} GROUP BY TUMBLE(a.t, 4)`, given)
    ).shuffle(random);
    expect(timed.rows).toEqual([...counts].map(([start, n]) => ({ start, n })));
  }
});

const NONE = { a: [], b: [] };
const BAND = `${PAIR} a, b WHERE abs(a.t - b.t) <= 2`;
const at = (...times: number[]) => times.map((t) => ({ id: t, t }));
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => from + i);

test('a match comes out with its second item, however silent the first stream is', async () => {
  const join = await drive(BAND, NONE);
  await join.push(0, at(10));
  await join.push(1, at(11, 30));
  expect([join.rows, join.runner.stalledOn()]).toEqual([[{ a: 10, b: 11 }], []]);
});

test('it holds the interval times the rate, also when the rate changes', async () => {
  const join = await drive(`${PAIR} a, b WHERE abs(a.t - b.t) <= 5 AND a.id < b.id - 100`, NONE, 130);
  for (const second of range(0, 60)) {
    await join.push(0, at(...range(0, second < 30 ? 2 : 16).map((i) => second + i / 16)));
    await join.push(1, at(second));
  }
  expect(join.problems).toEqual([]);
  expect([...join.checkpoint.keys()].filter((key) => /items\/0\/\d+$/.test(key))).toHaveLength(6);
});

test('past its cap it drops the oldest of the larger side, and counts the items that this touches', async () => {
  const join = await drive(BAND, NONE, 10);
  await join.push(0, at(...range(0, 100)));
  expect([join.runner.awaited(0), join.runner.awaited(1)]).toEqual([[1], []]);
  join.restart();
  await join.push(1, at(5, 50, 90, 97));
  expect(join.rows.map(({ a, b }) => `${a}-${b}`).join(' ')).toBe('90-90 91-90 92-90 95-97 96-97 97-97 98-97 99-97');
  expect(join.problems).toEqual([
    '3: items of b may lack matches, since the join had to drop items to keep to its cap',
  ]);
});

test('a late item finds the newest spent items, also after a restart, and is counted if its matches may have gone', async () => {
  // A cap of 500 leaves room for ten.
  const join = await drive(BAND, NONE, 500);
  await join.push(0, at(1000));
  await join.push(1, at(...range(0, 30).map((i) => 10 * i)));
  join.restart();
  await join.push(0, at(291, 201));
  expect([join.rows, join.problems]).toEqual([
    [
      { a: 291, b: 290 },
      { a: 201, b: 200 },
    ],
    [],
  ]);
  await join.push(0, at(191));
  expect(join.rows).toHaveLength(2);
  expect(join.problems).toEqual([
    expect.stringMatching(/^1: items of a came too late for the items that the join keeps/),
  ]);
});

test('whatever the cap, no match of a live join is missing unless an item is counted', async () => {
  const [query, settings, holds] = JOINS[0];
  const outcomes = new Set<string>();
  for (let seed = 1; seed <= 3 * SEEDS; seed++) {
    const { random, timed, given } = streamsOf(seed, settings);
    const { rows, problems } = await (await drive(query, given, 50 * seed)).shuffle(random);
    const expected = sorted(nestedLoop(timed, holds));
    if (problems.length === 0) expect(sorted(rows)).toEqual(expected);
    else expect(expected).toEqual(expect.arrayContaining(sorted(rows)));
    outcomes.add(problems.length === 0 ? 'exact' : 'counted');
  }
  expect(outcomes.size).toBe(2);
});

test('before a window, whose rows must come in order, a late item is rejected', async () => {
  const query = 'SELECT count(*) AS n FROM a, b WHERE abs(a.t - b.t) <= 2 GROUP BY TUMBLE(a.t, 100)';
  const join = await drive(query, { a: at(1, 9, 2, 3), b: at(2) });
  expect((await join.play()).rows).toEqual([{ n: 1 }]);
  expect(join.problems).toEqual([
    "2: t of a came too late to be joined; sort the items or raise the stream's lateness",
  ]);
});

describe('over finite input', () => {
  async function feedInTurns(a: number[], b: number[], settings?: Given['settings'], isPiped = false) {
    const join = (await drive(BAND, { a: { rows: [], settings }, b: { rows: [], settings } }, 20)).finite(isPiped);
    for (let start = 0; start < Math.max(a.length, b.length); start += 3) {
      await join.push(0, at(...a.slice(start, start + 3)));
      await join.push(1, at(...b.slice(start, start + 3)));
      join.restart();
    }
    return join;
  }

  test('sorted streams of any length are exact', async () => {
    const { rows, problems } = await (await feedInTurns(range(0, 100), range(0, 100))).play();
    const pairs = range(0, 100).flatMap((a) => range(0, 100).map((b) => ({ a, b })));
    expect([sorted(rows), problems]).toEqual([sorted(pairs.filter(({ a, b }) => Math.abs(a - b) <= 2)), []]);
  });

  test('an item that is out of order after more than it can sort is refused', async () => {
    await expect(feedInTurns([...range(0, 40), 5], range(0, 40))).rejects.toThrow(
      /the join can't be exact: t of a is 34 behind the latest at .*sort the items/,
    );
  });

  test('a match that the cap would lose is refused', async () => {
    const crowd = Array<number>(30).fill(1);
    await expect(feedInTurns(crowd, crowd)).rejects.toThrow('would have to hold more than 20 items');
  });

  test('pipes that declare a lateness are joined as they come, and an item past it is refused', async () => {
    expect((await feedInTurns([1], [2], { lateness: 1 }, true)).rows).toEqual([{ a: 1, b: 2 }]);
    await expect(feedInTurns([5, 1], [2], { lateness: 1 }, true)).rejects.toThrow("more than the stream's lateness");
  });

  test('what is held when the last stream goes live joins the live items', async () => {
    const join = await feedInTurns([9, 1], [2]);
    await join.goLive(0);
    join.restart();
    expect(join.rows).toEqual([]);
    await join.goLive(1);
    join.restart();
    await join.push(1, at(10));
    expect(join.rows).toEqual([
      { a: 1, b: 2 },
      { a: 9, b: 10 },
    ]);
  });
});

describe('with interval events', () => {
  const steered = { a: { rows: [], settings: TIMED }, b: { rows: [], settings: { ...INTERVAL, idleSeconds: 7 } } };

  test('items wait for the next one until its feed is idle, and one that comes after that is reported', async () => {
    const join = await drive(`${PAIR} a, b`, steered);
    await join.push(1, at(0));
    await join.push(0, at(1, 2));
    expect([join.rows, join.runner.stalledOn()]).toEqual([[], [{ stream: 1, idleSeconds: 7 }]]);
    await join.idle(1);
    join.restart();
    await join.push(1, at(2));
    await join.push(0, at(3));
    await join.idle(1);
    expect(join.rows).toEqual([
      { a: 1, b: 0 },
      { a: 2, b: 0 },
      { a: 3, b: 2 },
    ]);
    expect(join.problems).toEqual(['1: an event of b came after items at or past its time had been joined without it']);
  });

  test('the cap sends waiting items on rather than dropping them', async () => {
    const join = await drive(`${PAIR} a, b`, steered, 5);
    await join.push(1, at(0));
    await join.push(0, at(...range(1, 21)));
    expect([join.rows.length, join.problems]).toEqual([16, []]);
  });
});

test('equality and the sky are answered by indexes, not by trying each pair', async () => {
  const rows = range(0, 20_000).map((id) => ({ id, t: 0, ra: (id % 200) * 1.5, dec: Math.floor(id / 200) - 50 }));
  // 400 million pairs would pass the limit on a query's steps.
  for (const test of ['a.id = b.id', 'sky:distance(a.ra, a.dec, b.ra, b.dec) < 0.1'])
    expect(await rowsOf(`SELECT count(*) AS n FROM a, b WHERE a.t = b.t AND ${test}`, { a: rows, b: rows })).toEqual([
      { n: 20_000 },
    ]);
});

test('one batch may make more rows than a batch may take steps', async () => {
  const rows = range(0, 1500).map((id) => ({ id, t: 0 }));
  expect(
    await rowsOf('SELECT count(*) AS n FROM a, b WHERE a.t = b.t AND a.id + 1 > b.id', { a: rows, b: rows }),
  ).toEqual([{ n: (1500 * 1501) / 2 }]);
});

test('an item of several MB is checkpointed in pieces, and only if the query reads it', async () => {
  const blob = 'x'.repeat(9_000_000);
  for (const [list, isKept] of [
    ['a.blob', true],
    ['a.id', false],
  ] as const) {
    const join = await drive(`SELECT ${list} AS kept FROM a, b WHERE a.t = b.t`, NONE);
    await join.push(0, [{ id: 1, t: 1, blob }]);
    const sizes = [...join.checkpoint.values()].map(({ length }) => length);
    expect([Math.max(...sizes) < 5e6, Math.max(...sizes) > 1000]).toEqual([true, isKept]);
    join.restart();
    await join.push(1, at(1));
    expect(join.rows[0].kept === (isKept ? blob : 1)).toBe(true);
  }
});

test('64-bit ids that share a double stay apart', async () => {
  const ids = 'id,t\n170587115523932323,1\n170587115523932324,1\n';
  expect(await rowsOf("SELECT 'x' || a.id AS id FROM a JOIN b USING (id, t)", { a: ids, b: ids })).toEqual([
    { id: 'x170587115523932323' },
    { id: 'x170587115523932324' },
  ]);
});

test('one instant in TAI and in UTC joins within 10 s once it is converted', async () => {
  const given = { rubin: [{ id: 1, mjdTai: 61000.5 + 37 / 86400 }], ztf: [{ id: 2, jd: 2461001 }] };
  const within = (time: string) =>
    `SELECT r.id FROM rubin r, ztf z WHERE abs(${time} - (z.jd - 2400000.5)) * 86400 <= 10`;
  expect([await rowsOf(within('r.mjdTai'), given), await rowsOf(within('time:tai-to-utc(r.mjdTai)'), given)]).toEqual([
    [],
    [{ id: 1 }],
  ]);
});

test('a time path with a predicate works in the implicit join', async () => {
  const notices = (name: string) => ({
    rows: `<all><n><id>${name}</id><p name="t">5</p><p name="x">1</p></n></all>`,
    settings: { timePath: 'p[@name="t"]' },
  });
  expect(await rowsOf(`${PAIR} a, b`, { a: notices('A'), b: notices('B') })).toEqual([{ a: 'A', b: 'B' }]);
});

test('selections go below the join', async () => {
  const { query } = await drive(
    `${PAIR} a JOIN b ON a.k = b.k AND b.v < 1 WHERE abs(a.t - b.t) <= 2 AND a.v > 2 AND a.v > b.v`,
    NONE,
  );
  expect(printPlan(query.plan).slice(0, 6)).toEqual([
    'scan a',
    'filter v > 2',
    'scan b',
    'filter v < 1',
    'join a at t, b at t, by indexes: a <= b + 2, b <= a + 2, a(k) = b(k)',
    'filter a/k = b/k and abs(a/t - b/t) <= 2 and a/v > b/v',
  ]);
});

test.each([
  [`${PAIR} a, b`, {}],
  [`${PAIR} a JOIN b ON a.id = b.id`, {}],
  [`${PAIR} a JOIN b ON b.t > a.t`, {}],
  [`${PAIR} a JOIN b ON abs(a.t - b.t) < 1 OR a.k = b.k`, {}],
  [`${PAIR} a JOIN b ON abs(a.mag - b.mag) < 1`, {}],
  [`${PAIR} a JOIN b ON abs(a.t + b.t) < 1`, {}],
  [`${PAIR} a JOIN b ON a.t BETWEEN b.t - b.k AND b.t + b.k`, {}],
  [`${PAIR} a JOIN b ON b.t > a.t`, TIMED],
  [`${PAIR} a JOIN b ON b.t = a.stop`, TIMED],
  [`${PAIR} a, b WHERE a PRECEDES b`, TIMED],
  [wxquery(' where $a/id = $b/id'), {}],
])('%s is refused, with a way to bound it', async (query, settings) => {
  await expect(drive(query, { a: { rows: [], settings }, b: { rows: [], settings } })).rejects.toThrow(
    /unbounded memory\. Bound the difference/,
  );
});
