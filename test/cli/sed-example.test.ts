import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { scratchFolder, starglobe } from '../support/command.js';
import { parsed } from '../support/plugins.js';

const OBJECTS = 320;
const folder = scratchFolder();
const read = (name: string) => readFileSync(join(folder, name), 'utf8');
let report: string;

beforeAll(async () => {
  const line = ['dist/examples/sed/src/main.js', '--objects', `${OBJECTS}`, '--out', folder];
  report = (await promisify(execFile)(process.execPath, line)).stdout;
});

/** The cells of the report's line that starts with this name. */
function reported(name: string) {
  return report
    .split('\n')
    .map((line) => line.split(/ {2,}/))
    .find(([first]) => first === name)
    ?.slice(1);
}

test('it recovers the classes, and reports how often', () => {
  const truth = new Map(
    read('truth.csv')
      .split('\n')
      .map((line) => line.split(',') as [string, string]),
  );
  const results = parsed<{ id: string; status: string; class?: string[] }>(read('classes.ndjson'));
  const share = (some: typeof results, best: number) =>
    some.filter((own) => own.class?.slice(0, best).includes(truth.get(own.id)!)).length / some.length;
  const percents = (some: typeof results) => [1, 3].map((best) => `${(100 * share(some, best)).toFixed(1)}%`);

  // Chance is 1 in 8. Matched by astropy and fitted on a fine grid, 94% of such objects get their class and 97% have it
  // among three; the rest lack points or are near a boundary. Each floor is four binomial sigma below, at this size.
  expect(share(results, 1)).toBeGreaterThan(0.88);
  expect(share(results, 3)).toBeGreaterThan(0.93);
  // Even on a boundary, a lead of two sigma goes to the wrong class for only 2.3%.
  const clear = results.filter(({ status }) => status === 'clear');
  expect(share(clear, 1)).toBeGreaterThan(0.977);

  expect(reported('all')).toEqual([`${OBJECTS}`, ...percents(results)]);
  expect(reported('clear')).toEqual([`${clear.length}`, ...percents(clear)]);
  for (const name of [...'OBAFGKM', 'power law']) {
    const own = results.filter(({ id }) => truth.get(id) === name);
    expect(share(own, 1)).toBeGreaterThan(0.7);
    expect(reported(name)).toEqual([`${OBJECTS / 8}`, ...percents(own)]);
  }
});

test('each matcher runs on a peer of its own, and every object passes every operator', () => {
  expect(['match-ultraviolet', 'match-optical', 'match-infrared', 'assemble-all', 'rank'].map(reported)).toEqual(
    ['1', '2', '3', '4', '4'].map((peer) => [peer, `${OBJECTS}`, `${OBJECTS}`]),
  );
});

test("the one query gives the plan's results", async () => {
  const files = ['ultraviolet', 'optical', 'infrared'].flatMap((name) => [
    '--catalog',
    `${name}=${folder}/${name}.csv`,
  ]);
  expect(
    await starglobe([
      'run',
      'examples/sed/sed.xq',
      '--stream',
      `objects=${folder}/objects.csv`,
      ...files,
      '--format',
      'ndjson',
    ]),
  ).toEqual({ status: 0, stderr: '', stdout: read('classes.ndjson') });
});

test("the page's call takes templates from a catalogue", async () => {
  const [, table, call] = /```csv\n(.*?)```.*?```xquery\n(.*?)```/s.exec(
    readFileSync('examples/sed/README.md', 'utf8'),
  )!;
  writeFileSync(join(folder, 'templates.csv'), table);
  const { stdout, stderr } = await starglobe(
    ['run', '-e', `for $sed in stream("s") return ${call}`, '--stream', 's=-[format=ndjson]'].concat([
      '--catalog',
      `templates=${folder}/templates.csv`,
      '--format',
      'ndjson',
    ]),
    JSON.stringify({ wavelength: [0.1, 0.5, 1, 2.5], flux: [2, 2, 18, 12], error: [0.1, 0.1, 0.1, 0.1] }),
  );
  expect(stderr).toBe('');
  const ranking = JSON.parse(stdout);
  expect(ranking.status).toBe('clear');
  expect(['class', 'parameter', 'scale', 'dof'].map((name) => ranking[name][0])).toEqual([
    'galaxy',
    1,
    expect.closeTo(2),
    2,
  ]);
});
