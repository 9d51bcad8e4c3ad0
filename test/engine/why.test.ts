import fc from 'fast-check';
import type { Batch } from '#batch';
import { traceItem, type Condition } from '#operators';
import { compileQuery } from '#query';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { ask, datasetsOf } from '../sky/support.js';
import { RandomSql } from '../sql/random-selects.js';
import { evaluateItems, holds, toTree } from './reference/evaluate.js';
import { randomItemQuery } from './reference/random-queries.js';
import { batchesOf, randomInput } from './reference/random-runs.js';
import { printQuery } from './reference/syntax.js';
import { ndjson, plan, read, runBatches } from './run-query.js';

const allHold = (conditions: readonly Condition[]) => conditions.every((condition) => condition.holds);
const itemsOf = (batches: Batch[]) =>
  batches.flatMap((batch) => Array.from({ length: batch.length }, (_, row) => batch.slice(row, row + 1)));

function outline(conditions: readonly Condition[], indent = ''): string[] {
  return conditions.flatMap(({ text, holds, operands, parts }) => [
    `${indent}${holds ? '+' : '-'} ${text}${operands.map((operand) => ` | ${operand.text}=${operand.values}`).join('')}`.replace(
      /\$\d+/g,
      '$',
    ),
    ...outline(parts, `${indent}  `),
  ]);
}

async function why(text: string, line: string, catalogs = {}) {
  const [item] = await read(line);
  const datasets = await datasetsOf(catalogs);
  const { conditions, next } = await traceItem(plan(text), 0, item, { datasets: () => datasets });
  return [...outline(conditions), ...(next ? [next] : [])];
}

describe('an item meets all its conditions exactly if it gives a result', () => {
  test('in WXQuery, by the engine and by a naive evaluator', async () => {
    const outcomes = { passed: 0, failed: 0 };
    const property = fc.asyncProperty(randomItemQuery, randomInput, async (query, input) => {
      const text = printQuery(query);
      const { whole } = await batchesOf(input);
      const compiled = plan(text);
      for (const [n, item] of itemsOf(whole).slice(0, 5).entries()) {
        const { conditions } = await traceItem(compiled, 0, item);
        const passed = allHold(conditions);
        expect({ text, n, passed }).toEqual({ text, n, passed: runBatches(compiled, [item]).results.length > 0 });
        expect(passed).toBe(evaluateItems(query, [input.items[n]], input.format).length > 0);
        // The blame goes to a condition wherever one is at fault, and not to an empty result.
        const tree = toTree('photon', input.items[n], input.format);
        if (!holds(query.predicate, { '.': tree }) || !holds(query.where, { $p: tree }))
          expect(conditions.find((condition) => !condition.holds)?.text).not.toMatch(/gives something$/);
        outcomes[passed ? 'passed' : 'failed']++;
      }
    });
    await fc.assert(property, { seed: 3, numRuns: 120 });
    expect(Math.min(outcomes.passed, outcomes.failed)).toBeGreaterThan(80);
  });

  test('in SQL, with a catalogue', async () => {
    const rows = new RandomSql(seededRandom(1)).rows(8);
    const items = itemsOf(await read(ndjson(rows)));
    const datasets = await datasetsOf({ c: rows.slice(0, 4) });
    const outcomes = new Set<boolean>();
    for (let seed = 1; seed <= 30; seed++) {
      const sql = new RandomSql(seededRandom(seed));
      const text = sql.pick(
        `SELECT id FROM a WHERE ${sql.condition([''], 3)}`,
        `SELECT a.id FROM a JOIN c ON a.k = c.k WHERE ${sql.condition(['a.', 'c.'], 2)}`,
        `SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM c WHERE ${sql.condition(['a.', 'c.'], 1)})`,
      );
      const query = compileQuery(text, undefined, [
        { kind: 'stream', name: 'a' },
        { kind: 'catalog', name: 'c' },
      ]);
      const passing = new Set((await ask(query, rows, datasets)).results.map(({ id }) => id));
      for (const [id, item] of items.entries()) {
        const passed = allHold((await traceItem(query, 0, item, { datasets: () => datasets })).conditions);
        expect({ text, id, passed }).toEqual({ text, id, passed: passing.has(id) });
        outcomes.add(passed);
      }
    }
    expect(outcomes.size).toBe(2);
  });
});

test('every condition is shown with its values, also after one has failed', async () => {
  expect(
    await why(
      'stream("s")[id = 170587115523932324 and (g - r > 1 or not(flux > 0)) and band = ("g", "r")]',
      '{"id": 170587115523932323, "g": 18.5, "r": 18, "flux": null, "band": ["i", "r"]}',
    ),
  ).toEqual([
    '- id = 170587115523932324 | id=170587115523932323',
    '+ (g - r) > 1 or not(flux > 0)',
    '  - (g - r) > 1 | g - r=0.5 | g=18.5 | r=18',
    '  + not(flux > 0)',
    '    - flux > 0 | flux=',
    '+ band = ("g", "r") | band=i,r',
  ]);
});

test('a cross-match that fails shows the nearest rows, and one that excludes shows the row that matched', async () => {
  const catalogs = { w: 'name,ra,dec,radius\nfar,50,50,0.1\nB,10,0.5,0.1\nA,10,0.25,0.2\n' };
  const near = 'sky:distance($a/ra, $a/dec, $w/ra, $w/dec) <= $w/radius';
  const missed = await why(
    `for $a in stream("s"), $w in catalog("w") where ${near} return $w`,
    '{"ra":10,"dec":0}',
    catalogs,
  );
  expect(missed).toEqual([
    expect.stringMatching(/^- some \$ in catalog\("w"\)/),
    '  - nearest row 1 | $={name: A, ra: 10, dec: 0.25, radius: 0.2}',
    expect.stringMatching(/^ {4}- sky:distance.*\)=0.2(5|49999)\d* \| \$\/radius=0.2 /),
    '  - nearest row 2 | $={name: B, ra: 10, dec: 0.5, radius: 0.1}',
    expect.stringMatching(/^ {4}- sky:distance.*\)=0.(5|49999)\d* \| \$\/radius=0.1 /),
  ]);
  const best = `for $a in stream("s"), $b in head(for $w in catalog("w") where ${near} order by $w/name return $w) return $b`;
  expect(await why(best, '{"ra":10,"dec":0}', catalogs)).toEqual(missed);
  const excluded = await why(
    `for $a in stream("s") where not(some $w in catalog("w") satisfies ${near}) return $a`,
    '{"ra":10,"dec":0.5}',
    catalogs,
  );
  expect(excluded.slice(0, 3)).toEqual([
    expect.stringMatching(/^- not\(some/),
    expect.stringMatching(/^ {2}\+ some/),
    expect.stringMatching(/^ {4}\+ member .*name: B/),
  ]);
});

test('parts of an item are judged one by one, and a window ends the conditions', async () => {
  expect(await why('stream("s")/pt[m < 2] ', '{"pt": [{"m": 3}, {"m": 4}]}')).toEqual([
    '- some of pt passes',
    '  - member 1 of 2',
    '    - m < 2 | m=3',
    '  - member 2 of 2',
    '    - m < 2 | m=4',
  ]);
  expect(
    await why('SELECT count(*) FROM s WHERE en > 1 GROUP BY TUMBLE(t, 10) HAVING count(*) > 5', '{"t": 1, "en": 2}'),
  ).toEqual(['+ en > 1 | en=2', expect.stringMatching(/^window t diff 10/)]);
});

test('of very many conditions, the one that fails is shown', async () => {
  const tests = Array.from({ length: 1000 }, (_, n) => `x <> ${n}`);
  const lines = await why(`SELECT x FROM s WHERE ${tests.join(' AND ')}`, '{"x": 900}');
  expect(lines).toHaveLength(201);
  expect(lines.at(-1)).toBe('- x != 900 | x=900');
});
