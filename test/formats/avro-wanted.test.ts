import { Batch, Structure } from '#batch';
import { decodedFor } from '#containment';
import { EVERYTHING, wantedBy, type Wanted } from '#formats';
import { unseenPathWarnings } from '#operators';
import { plan, runBatches } from '../engine/run-query.js';
import { array, container, record } from './support/avro-files.js';
import { objectsOf, read } from './support/read.js';

const SCHEMA = record('alert', {
  id: 'long',
  candidate: record('point', { jd: 'double', mag: ['null', 'float'], band: 'string' }),
  history: ['null', array('point')],
  cutout: 'bytes',
  scores: { type: 'map', values: record('score', { p: 'double', by: 'string' }) },
  grid: array(array('point')),
  host: ['null', 'point'],
  last: 'int',
});
const point = (n: number) => ({ jd: n, mag: n % 3 === 0 ? null : 15 + n / 2, band: 'gri'[n % 3] });
const FILE = container(
  SCHEMA,
  Array.from({ length: 6 }, (_, n) => ({
    id: n,
    candidate: point(n),
    history: n === 0 ? null : Array.from({ length: n - 1 }, (_, i) => point(i)),
    cutout: Buffer.from([n]),
    scores: { ...(n % 2 === 0 && { star: { p: n, by: 'x' } }), nova: { p: -n, by: 'y' } },
    grid: [[point(n), point(1)], []],
    host: n % 2 === 0 ? null : point(n),
    last: 10 * n,
  })),
);

async function outcomeOf(text: string, wanted: Wanted, dropsPackets = false) {
  const { parts, batches } = await read('-', FILE, { wanted, dropsPackets });
  const structure = new Structure();
  for (const { fields = [], batch } of parts) {
    structure.absorb(fields);
    structure.observe(batch);
  }
  const { results } = runBatches(plan(text), batches);
  return { results, warnings: unseenPathWarnings(plan(text), structure.items) };
}

const each = (result: string, path = '') => `for $a in stream("s")${path} return <r>{${result}}</r>`;
const wantedFor = (...texts: string[]) => wantedBy(texts.map((text) => decodedFor(plan(text))));

test.each([
  each('$a/last'),
  each('$a/candidate/mag, $a/host/band, $a/last'),
  each('max($a/history/mag), count($a/history), $a/cutout'),
  each('$a/history[mag > 15]/jd, $a/history[1]/band'),
  each('$a/history[mag > 15], $a/history[last()]/jd, count($a/history[not(mag)])'),
  each('for $p in $a/history return 1'),
  each('for $p at $i in $a/history where $p/mag > $a/candidate/mag return ($i, $p/band)'),
  each('for $p in $a/history[jd > 0] for $q in $a/grid/item where $p/jd = $q/jd return $q'),
  each('some $p in $a/host satisfies $p/mag > 15, some $p in $a/host satisfies $p'),
  each('for $p in $a/history order by $p/mag descending return $p/jd'),
  "SELECT history[band = 'r'].mag AS r, history.mag - history.jd AS d, history[2].jd AS second FROM s",
  'SELECT id FROM s WHERE history.jd < history.mag AND NOT (history.mag BETWEEN 16 AND 17)',
  each('$a/scores/star/p, $a/grid/item/jd, $a/last'),
  each('$a//band'),
  each('$a/candidate/*'),
  each('exists($a), exists($a/host)'),
  each('1'),
  each('$a/id', '/alert[candidate/mag > 15]'),
  each('$a/id', '/alerts/alert'),
  each('$a/mag', '/candidate'),
  each('$a/mag', '/alert/history[jd > 0]'),
  each('$a/jd', '/*/candidate'),
  each('$a/jd', '//history'),
  'for $w in stream("s") |count 2| return <r>{count($w)} {sum($w/last)}</r>',
  'for $w in stream("s") |candidate/jd diff 2| return <r>{avg($w/alert/candidate/mag)}</r>',
  'let $m := avg(stream("s")/candidate/mag |count 2|) return <r>{$m}</r>',
])('%s gives the same on the wanted fields as on all', async (text) => {
  const whole = await outcomeOf(text, EVERYTHING);
  expect(whole.results).not.toEqual([]);
  expect(await outcomeOf(text, wantedFor(text))).toEqual(whole);
  expect(await outcomeOf(text, wantedFor(text), true)).toEqual(whole);
});

/** The batches lose their link to the packets, since a writer would otherwise decode those again in full. */
function decodedFieldsOf(batches: readonly Batch[]) {
  return objectsOf(batches.map((own) => new Batch(own.cells, own.shapes, own.shapeIds, own.bases, own.locate)));
}

test('warnings suggest names from the fields that were skipped', async () => {
  const text = each('$a/candidate/magg, $a/band');
  const { warnings } = await outcomeOf(text, wantedFor(text));
  expect(warnings).toEqual([
    expect.stringContaining('no item had "magg" in "candidate". Did you mean "mag"?'),
    expect.stringContaining('no item had "band". Did you mean "candidate/band"?'),
  ]);
});

test('the fields of several queries are read, and no others', async () => {
  const { batches } = await read('-', FILE, { wanted: wantedFor(each('$a/history/jd'), each('$a/scores/nova/by')) });
  expect(decodedFieldsOf(batches)[3]).toEqual({ history: [{ jd: 0 }, { jd: 1 }], scores: { nova: { by: 'y' } } });
});

test('a test on the members of a list needs only the fields that it names', async () => {
  const { batches } = await read('-', FILE, { wanted: wantedFor("SELECT id FROM s WHERE history[band = 'r'].jd > 0") });
  expect(decodedFieldsOf(batches)[3]).toEqual({
    id: 3,
    history: [
      { jd: 0, band: 'g' },
      { jd: 1, band: 'r' },
    ],
  });
});

test('without their packets, large records make batches by the size of what is wanted', async () => {
  const rows = Array.from({ length: 40 }, (_, id) => ({ cutout: Buffer.alloc(60_000), id }));
  const file = container(record('a', { cutout: 'bytes', id: 'int' }), rows);
  const { batches } = await read('-', file, { wanted: wantedFor(each('$a/id')), dropsPackets: true });
  expect(batches).toHaveLength(1);
  expect(objectsOf(batches)).toEqual(rows.map(({ id }) => ({ id })));
  expect(batches[0].packet(0)).toBeUndefined();
});

test('a field is wanted by its name in any case', async () => {
  const file = container(record('a', { objectId: 'long', RA: 'double', ra: 'int', dec: 'int' }), [
    { objectId: 1, RA: 2, ra: 3, dec: 4 },
  ]);
  const { batches } = await read('-', file, { wanted: wantedFor(each('$a/OBJECTID, $a/Ra')) });
  expect(decodedFieldsOf(batches)).toEqual([{ objectId: 1, RA: 2, ra: 3 }]);
});
