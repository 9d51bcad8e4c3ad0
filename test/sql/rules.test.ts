import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { ndjson } from '../engine/run-query.js';
import { scratchFolder, starglobe } from '../support/command.js';
import { parsed, PRELUDE } from '../support/plugins.js';
import type { Row } from './support.js';

const PLUGIN = `${PRELUDE}
const grid = { ...number, list: true }, event = { type: 'item', description: 'An event.' };
export const ppm2ppb = defineFunction({
  description: 'Converts a slice.', inputs: { species: grid }, parameters: { factor: { ...number, default: 1000 } }, outputs: { species: grid },
  call: ({ species }, { factor }) => ({ species: species.map((value) => value * factor) }),
});
export const diff = defineOperator({
  description: 'Subtracts two frames.', inputs: { pairs: { f1: event, f2: event } }, outputs: { start: number, pixels: grid },
  open: ({ writer }) => ({ next: ({ f1, f2 }) => writer.write({ start: f2.start, pixels: f2.pixels.map((value, i) => value - f1.pixels[i]) }) }),
});`;

const random = seededRandom(7);
const whole = (below: number) => Math.floor(random() * below);
const data = Array.from({ length: 600 }, (_, i) => {
  const timestep = 4250 + Math.floor(i / 10);
  const lat_min = 15 * whole(12) - 90;
  return {
    id: i,
    timestep,
    timestamp: 2 * timestep,
    aid: whole(2),
    lat_min,
    lat_max: lat_min + 15,
    level_min: whole(37),
    species: [whole(9), whole(9), whole(9)],
  };
});
const requests = [8504, 8520, 8531, 8570, 8590].map((timestamp, i) => ({
  timestamp,
  aid: i % 2,
  userName: `user${i}`,
  lat_point1: whole(180) - 90,
  lat_point2: whole(180) - 90,
}));
const states = ['good', 'loaded', 'bad', 'good'].map((state, i) => ({ timestamp: 8500 + 31 * i, state }));
const frames = Array.from({ length: 6 }, (_, i) => ({
  start: 10 * i + (i > 3 ? 5 : 0),
  stop: 10 * i + (i > 3 ? 15 : 10),
  pixels: [whole(99), whole(99)],
}));

const SCRIPT = `
CREATE STREAM Data_Ev WITH (time = timestamp);
CREATE STREAM Request_Ev WITH (time = timestamp, events = interval, key = aid);
CREATE STREAM Resource_Ev WITH (time = timestamp, events = interval);
CREATE STREAM Frame_Ev (start INTEGER, stop INTEGER, pixels INTEGER[]) WITH (time = start, end = stop);

CREATE RULE C:1 ON Data_Ev IF SELECT Data_New_Ev FROM Data_Ev as d WHERE d.lat_min <= -60 and d.level_min >= 30 and THEN FUNC ppm2ppb;

CREATE RULE C:2 ON Data_Ev, Request_Ev
IF SELECT Data_Ev FROM Data_Ev as d, Request_Ev as r
   WHERE ((r.lat_point1 >= d.lat_min and r.lat_point1 <= d.lat_max) or (r.lat_point2 >= d.lat_min and r.lat_point2 <= d.lat_max)) and d.aid = r.aid
THEN FUNC ppm2ppb(factor => 2);

CREATE RULE C:3 ON Data_Ev, Request_Ev
IF SELECT Notify_Ev as d.timestep, d.timestamp, r.userName FROM Data_Ev as d, Request_Ev as r WHERE d.timestep = 4270 and d.aid = r.aid;
CREATE VIEW notified AS SELECT username, count(*) AS n FROM Notify_Ev GROUP BY username;

CREATE RULE C:4 ON Frame_Ev IF SELECT Frame_Diff_Ev FROM Frame_Ev as f1, Frame_Ev as f2 WHERE f1 meets f2 THEN diff;

${Object.entries({ good: 0, loaded: 10, bad: 35 })
  .map(
    ([state, level]) =>
      `CREATE RULE ${state} ON Data_Ev, Resource_Ev IF SELECT Slice_Ev AS id FROM Data_Ev d, Resource_Ev r WHERE r.state = '${state}' AND level_min >= ${level};`,
  )
  .join('\n')}`;

const folder = scratchFolder();
const resultsOf = (name: string) => parsed<Row>(readFileSync(join(folder, 'out', `${name}.ndjson`), 'utf8'));
const requestFor = (slice: Row) =>
  requests.findLast(({ aid, timestamp }) => aid === slice.aid && timestamp <= slice.timestamp);
const scaled = (factor: number) => (slice: Row) => ({
  ...slice,
  species: slice.species.map((value: number) => value * factor),
});

beforeAll(async () => {
  mkdirSync(join(folder, 'plugin/src'), { recursive: true });
  const streams = Object.entries({ Data_Ev: data, Request_Ev: requests, Resource_Ev: states, Frame_Ev: frames });
  const files = {
    'plugin/package.json': JSON.stringify({ name: 'atmosphere', version: '1.0.0', starglobe: { sdk: '^1.0.0' } }),
    'plugin/src/index.ts': PLUGIN,
    'rules.sql': SCRIPT,
    ...Object.fromEntries(streams.map(([name, rows]) => [`${name}.ndjson`, ndjson(rows)])),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const options = streams.flatMap(([name]) => ['--stream', `${name}=${folder}/${name}.ndjson`]);
  const { stderr, status } = await starglobe([
    'run',
    `${folder}/rules.sql`,
    ...options,
    '--plugin',
    `${folder}/plugin`,
    '--format',
    'ndjson',
    '--out',
    `${folder}/out`,
  ]);
  expect({ stderr, status }).toEqual({ stderr: '', status: 0 });
});

function expectSome(name: string, expected: readonly Row[]) {
  expect(expected.length).toBeGreaterThan(1);
  expect(resultsOf(name)).toEqual(expected);
}

test('each rule or view that nothing else reads has a file', () => {
  expect(readdirSync(join(folder, 'out')).sort().join(' ').replaceAll('.ndjson', '')).toBe(
    'C_1 C_2 C_4 bad good loaded notified',
  );
});

test('a selection with an action', () => {
  expectSome('C_1', data.filter(({ lat_min, level_min }) => lat_min <= -60 && level_min >= 30).map(scaled(1000)));
});

test('requests steer a rule', () => {
  const isAsked = (slice: Row) =>
    [requestFor(slice)?.lat_point1, requestFor(slice)?.lat_point2].some(
      (lat) => lat! >= slice.lat_min && lat! <= slice.lat_max,
    );
  expectSome('C_2', data.filter(isAsked).map(scaled(2)));
});

test('a projection makes a new type of event, which a view reads', () => {
  const users = data.filter(({ timestep }) => timestep === 4270).map((slice) => requestFor(slice)!.userName);
  expectSome(
    'notified',
    [...new Set(users)].sort().map((username) => ({ username, n: users.filter((user) => user === username).length })),
  );
});

test('frames that meet are subtracted', () => {
  expectSome(
    'C_4',
    [1, 2, 3, 5].map((i) => ({
      start: frames[i].start,
      pixels: frames[i].pixels.map((value, j) => value - frames[i - 1].pixels[j]),
    })),
  );
});

test("a resource's state switches between three rules", () => {
  for (const [state, level] of Object.entries({ good: 0, loaded: 10, bad: 35 })) {
    const isOn = (slice: Row) => states.findLast(({ timestamp }) => timestamp <= slice.timestamp)!.state === state;
    expectSome(
      state,
      data.filter((slice) => isOn(slice) && slice.level_min >= level).map(({ id }) => ({ id })),
    );
  }
});

const PHOTONS = ['--stream', 'photons=examples/photons.xml'];

test("plugins' functions and aggregates give what they give in WXQuery", async () => {
  const pairs = [
    [
      'SELECT Transform(coord.cel.ra, dec => coord.cel.dec).Z AS z FROM photons WHERE en > 2',
      'for $p in stream("photons")[en > 2] return <r>{ext:transform($p/coord/cel/ra, $p/coord/cel/dec)/z}</r>',
    ],
    [
      'SELECT ext:powerSpectrum("det-time", 1, step => 0.5).power AS power FROM photons GROUP BY TUMBLE(ROWS, 100)',
      'for $w in stream("photons") |count 100| return <r>{ext:powerSpectrum($w/det-time, 1, 0.5)/power}</r>',
    ],
  ];
  for (const pair of pairs) {
    const [sql, wxquery] = await Promise.all(
      pair.map((query) => starglobe(['run', '-e', query, ...PHOTONS, '--format', 'ndjson'])),
    );
    expect(parsed(sql.stdout).length).toBeGreaterThan(1);
    expect(sql).toEqual(wxquery);
  }
});

test("an action whose input isn't selected is refused", async () => {
  const { status, stderr } = await starglobe([
    'run',
    '-e',
    'CREATE RULE r ON photons IF SELECT en FROM photons THEN FUNC findBursts',
    ...PHOTONS,
  ]);
  expect([status, stderr]).toEqual([2, expect.stringContaining('needs its input "time"')]);
});

test('run reads the stream that is behind, so a small cap loses nothing', async () => {
  writeFileSync(
    join(folder, 'fast.csv'),
    `t,padding\n${Array.from({ length: 40_000 }, (_, t) => `${t},${'x'.repeat(200)}\n`).join('')}`,
  );
  writeFileSync(
    join(folder, 'slow.csv'),
    `t,padding\n${Array.from({ length: 4000 }, (_, i) => `${10 * i},${'x'.repeat(9000)}\n`).join('')}`,
  );
  const streams = ['fast', 'slow'].flatMap((name) => [
    '--stream',
    `${name}=${folder}/${name}.csv`,
    '--time',
    `${name}=t`,
  ]);
  expect(
    await starglobe(['run', '-e', 'SELECT count(*) FROM fast, slow', ...streams, '--join-items', '8000']),
  ).toMatchObject({ stdout: 'count(*)\n4000\n', stderr: '', status: 0 });
});
