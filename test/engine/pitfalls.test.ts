import type { Batch } from '#batch';
import { createWriter, type OutputFormat } from '#formats';
import { Catalog, Datasets, describeProblem, QueryRunner } from '#operators';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { container, record } from '../formats/support/avro-files.js';
import { handMadeFits } from '../formats/support/fits-files.js';
import { batchesOf } from '../formats/support/read.js';
import { ecsv, IDS, stream, tabledata, votable } from '../formats/support/table-files.js';
import { arrowColumns } from '../formats/support/tables.js';

/* Faults that users of other alert brokers have met, each tried in every format and in both languages. */

const TABLES = [
  { kind: 'stream', name: 's' },
  { kind: 'catalog', name: 'c' },
] as const;

/** A query's results in a format. The batches serve as both the stream `s` and the catalogue `c`. */
async function written(text: string, batches: Batch[], format: OutputFormat) {
  const query = compileQuery(text, undefined, TABLES);
  const catalog = new Catalog();
  for (const batch of batches) catalog.add(batch);
  const datasets = new Datasets([[{ kind: 'catalog', label: 'c' }, catalog]]);
  const runner = new QueryRunner(query, undefined, undefined, () => datasets);
  const writer = createWriter(format, layoutOf(query), { isLive: false });
  const pieces = [writer.head];
  for (const batch of batches) pieces.push(writer.write(await runner.push(batch)));
  pieces.push(writer.write(await runner.end()), ...writer.close());
  expect(runner.problems.list().map(describeProblem)).toEqual([]);
  return Buffer.concat(pieces);
}

/** Expects each query to give these rows, written as CSV with spaces between the lines. */
async function expectRows(batches: Batch[], cases: [query: string, rows: string][]) {
  const rowsOf = async (query: string) =>
    (await written(query, batches, 'csv')).toString().trim().split('\n').slice(1).join(' ');
  expect(await Promise.all(cases.map(async ([query]) => [query, await rowsOf(query)]))).toEqual(cases);
}

/** One column of 64-bit whole numbers or of doubles, in every format that can be read. */
function filesOf(name: string, type: 'long' | 'double', values: string[]): [string, string | Buffer][] {
  const bytes = Buffer.alloc(8 * values.length);
  values.forEach((value, i) =>
    type === 'long' ? bytes.writeBigInt64BE(BigInt(value), 8 * i) : bytes.writeDoubleBE(Number(value), 8 * i),
  );
  const field = `<FIELD name="${name}" datatype="${type}"/>`;
  const cards = { NAXIS2: values.length, TTYPE1: `'${name}'` };
  const ascii = { XTENSION: "'TABLE'", NAXIS1: 20, TBCOL1: 1, TFORM1: type === 'long' ? "'I20'" : "'F20.0'" };
  return [
    ['rows.xml', `<r>${values.map((value) => `<a><${name}>${value}</${name}></a>`).join('')}</r>`],
    ['numbers.json', values.map((value) => `{"${name}": ${value}}`).join('\n')],
    ['strings.json', JSON.stringify(values.map((value) => ({ [name]: value })))],
    ['rows.csv', `${name}\n${values.join('\n')}\n`],
    [
      'rows.ecsv',
      ecsv([`name: ${name}, datatype: ${type === 'long' ? 'int64' : 'float64'}`], `${name}\n${values.join('\n')}\n`),
    ],
    ['text.vot', votable(`<TABLE>${field}${tabledata(...values.map((value) => [value]))}</TABLE>`)],
    ['binary.vot', votable(`<TABLE>${field}${stream(bytes.toString('hex'))}</TABLE>`)],
    ['binary.fits', handMadeFits({ ...cards, NAXIS1: 8, TFORM1: type === 'long' ? "'K'" : "'D'" }, bytes)],
    [
      'ascii.fits',
      handMadeFits(
        { ...cards, ...ascii },
        Buffer.from(values.map((value) => value.replace('NaN', '').padStart(20)).join('')),
      ),
    ],
    [
      'rows.avro',
      container(
        record('a', { [name]: type }),
        values.map((value) => ({ [name]: type === 'long' ? BigInt(value) : Number(value) })),
      ),
    ],
  ];
}

const [LOW, HIGH] = IDS;

describe.each(filesOf('id', 'long', [LOW, HIGH, LOW]))('neighbouring 64-bit ids from %s', (name, content) => {
  test('are distinct in conditions, keys, look-ups and aggregates', async () => {
    const many = [...Array(40).keys(), HIGH].join();
    await expectRows(await batchesOf(name, content), [
      [`stream("s")[id = ${HIGH}]`, HIGH],
      [`stream("s")[id != ${HIGH}]`, `${LOW} ${LOW}`],
      [`stream("s")[id - 1 >= ${LOW}]`, HIGH],
      [`stream("s")[xs:integer(id) = (1, ${HIGH})]`, HIGH],
      [`stream("s")[string(id) = "${HIGH}"]`, HIGH],
      ['for $w in stream("s") |count 2 by id| return window:key($w)', LOW],
      ['for $a in stream("s") return count(catalog("c")[id = $a/id])', '2 1 2'],
      [`stream("s")[id = ${HIGH}]/count(distinct-values(catalog("c")/id))`, '2'],
      [
        `for $a in stream("s")[id = ${HIGH}] return head(for $c in catalog("c") order by $c/id descending return $c)`,
        HIGH,
      ],
      [`SELECT id FROM s WHERE id > ${LOW}`, HIGH],
      [`SELECT id FROM s WHERE id BETWEEN ${HIGH} AND ${HIGH}`, HIGH],
      [`SELECT id FROM s WHERE id IN (${many})`, HIGH],
      [`SELECT id FROM s WHERE id NOT IN (${many})`, `${LOW} ${LOW}`],
      [`SELECT CAST(id AS bigint) AS id FROM s WHERE id IS DISTINCT FROM ${LOW}`, HIGH],
      [`SELECT greatest(id, ${LOW}) AS id FROM s`, `${LOW} ${HIGH} ${LOW}`],
      ['SELECT id, count(*) FROM s GROUP BY id', `${LOW},2 ${HIGH},1`],
      ['SELECT min(id), max(id) FROM s', `${LOW},${HIGH}`],
      ['SELECT c.id FROM s JOIN c ON s.id = c.id', `${LOW} ${LOW} ${HIGH} ${LOW} ${LOW}`],
    ]);
  });

  test.each(['SELECT id FROM s', 'SELECT id + 0 AS id FROM s'])(
    'keep their digits in every output of %s',
    async (query) => {
      const batches = await batchesOf(name, content);
      for (const format of ['xml', 'ndjson', 'csv', 'votable'] as const)
        expect((await written(query, batches, format)).toString().match(/\d{15,}/g)).toEqual([LOW, HIGH, LOW]);
      expect(arrowColumns(await written(query, batches, 'arrow')).id.values.map(String)).toEqual([LOW, HIGH, LOW]);
      await expectRows(await batchesOf('results.fits', await written(query, batches, 'fits')), [
        ['SELECT id FROM s', `${LOW} ${HIGH} ${LOW}`],
      ]);
    },
  );
});

test.each(filesOf('mag', 'double', ['17', 'NaN', '-999', '0', '19']))(
  'NaN and a declared -999 from %s match nothing and are not aggregated, and 0 is a value',
  async (name, content) => {
    await expectRows(await batchesOf(name, content, { options: { missing: [-999] } }), [
      ['count(stream("s")[mag < 18])', '2'],
      ['avg(stream("s")/mag)', '12'],
      ['SELECT count(*) FROM s WHERE mag < 18', '2'],
      ['SELECT count(*) FROM s WHERE NOT mag < 18', '1'],
      ['SELECT count(*) FROM s WHERE mag IS NULL', '2'],
      ['SELECT avg(mag), min(mag), count(mag) FROM s', '12,0,3'],
    ]);
  },
);

describe('VOEvents of either version, under any prefix or none', () => {
  const at = (ra: string, dec: string) => `<WhereWhen><Value2><C1>${ra}</C1><C2>${dec}</C2></Value2></WhereWhen>`;
  const cites = (cite: string, ivorn: string) =>
    `<Citations><EventIVORN cite="${cite}">${ivorn}</EventIVORN></Citations>`;
  const EVENTS = [
    ['first', 'observation', at('0', '0')],
    ['drill', 'test', at('0', '0')],
    ['blank', 'observation', at('', '')],
    ['update', 'observation', at('359.9999', '0') + cites('supersedes', 'first')],
    ['retraction', 'observation', cites('retraction', 'update')],
    ['stray', 'observation', cites('retraction', 'unseen')],
  ];

  test.each(['1.1', '2.0'].flatMap((version) => ['voe', 'x', ''].map((prefix) => [version, prefix])))(
    '%s as "%s": tests stay out, citations come along, and no position is not (0, 0)',
    async (version, prefix) => {
      const [root, xmlns] = prefix ? [`${prefix}:VOEvent`, `xmlns:${prefix}`] : ['VOEvent', 'xmlns'];
      const packets = EVENTS.map(
        ([ivorn, role, content]) =>
          `<${root} ${xmlns}="http://www.ivoa.net/xml/VOEvent/v${version}" ivorn="${ivorn}" role="${role}">${content}</${root}>`,
      );
      const position = 'WhereWhen.Value2.C1, WhereWhen.Value2.C2';
      await expectRows((await Promise.all(packets.map((packet) => batchesOf('event.xml', packet)))).flat(), [
        ['stream("s")[@role != "test"][sky:in-cone(.//C1, .//C2, 0, 0, 1 div 3600)]/data(@ivorn)', 'first update'],
        ['stream("s")[sky:in-box(.//C1, .//C2, 0, 360, -90, 90)]/data(@ivorn)', 'first drill update'],
        [
          `SELECT @ivorn FROM s WHERE @role <> 'test' AND CONTAINS(POINT(${position}), CIRCLE(0, 0, 0.0003)) = 1`,
          'first update',
        ],
        [`SELECT @ivorn FROM s WHERE CONTAINS(POINT(${position}), CIRCLE(90, 0, 1)) = 0`, 'first drill update'],
        [
          'SELECT @ivorn, Citations.EventIVORN.@cite, CAST(Citations.EventIVORN AS text) AS cited FROM s WHERE Citations IS NOT NULL',
          'update,supersedes,first retraction,retraction,update stray,retraction,unseen',
        ],
      ]);
    },
  );
});

test.each([
  [[0, 0, 1 / 3600], '0,0', '0.0003,0'],
  [[359.99, 0, 0.05], '0.01,0', '0.05,0'],
  [[10, 80, 1], '14,80', '16,80'],
  [[0, 89.9, 0.3], '180,89.9', '180,89.7'],
  [[0, -89.9, 0.3], '180,-89.9', '180,-89.7'],
])('the cone %j holds (%s) and not (%s), however it is written', async ([ra, dec, radius], inside, outside) => {
  await expectRows(await batchesOf('points.csv', `ra,dec\n${inside}\n${outside}\n`), [
    [`stream("s")[sky:distance(ra, dec, ${ra}, ${dec}) <= ${radius}]`, inside],
    [
      `for $a in stream("s") return catalog("c")[sky:in-cone(ra, dec, ${ra}, ${dec}, ${radius})]`,
      `${inside} ${inside}`,
    ],
    [`SELECT * FROM s WHERE 1 = CONTAINS(POINT('ICRS', ra, dec), CIRCLE('ICRS', ${ra}, ${dec}, ${radius}))`, inside],
    [`SELECT * FROM s WHERE DISTANCE(POINT(ra, dec), POINT(${ra}, ${dec})) <= ${radius}`, inside],
  ]);
});

test('in SQL too, each row of a watchlist has its own radius, and -00:30:00 is south', async () => {
  const table =
    'name,ra,dec,radius\nalert,150,-00:30:00,0\nA,150,-00:30:03,1\nB,150,-00:29:50,30\nnorth,150,+00:30:00,30\n';
  await expectRows(await batchesOf('rows.csv', table), [
    [
      `SELECT c.name, sky_dec(s.dec) AS dec FROM s JOIN c
       ON DISTANCE(POINT(s.ra, sky_dec(s.dec)), POINT(c.ra, sky_dec(c.dec))) * 3600 < c.radius WHERE s.name = 'alert'`,
      'B,-0.5',
    ],
  ]);
});

test.each(['--', 'N/A', '<NA>', 'INDEF'])('%s is neither the least nor the greatest number or date', async (none) => {
  const text = `mag,seen,kind\n9.5,2024-03-02,Ia\n${none},${none},unknown\n18.1,2024-03-01,II\n`;
  await expectRows(await batchesOf('rows.csv', text), [
    ['SELECT min(mag), max(mag), min(seen), max(seen) FROM s', '9.5,18.1,2024-03-01,2024-03-02'],
    ['SELECT max(mag) FROM s GROUP BY HOP(ROWS, 1, 2)', '9.5 18.1'],
    ['SELECT greatest(mag, 10) FROM s', '10 10 18.1'],
    ['SELECT min(kind), max(kind) FROM s', 'II,unknown'],
  ]);
});
