import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { FUNCTIONS } from '#functions';
import { compileSteps, readPlan } from '#planxml';
import { compileQuery, isSql, parseStatements, type QueryTable } from '#query';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { randomItemQuery, randomWindowQuery } from '../engine/reference/random-queries.js';
import { printQuery } from '../engine/reference/syntax.js';
import { SEED } from '../formats/support/arbitraries.js';
import { library } from '../plans/kit.js';
import { deletion, forward, hop, inputs, operator, outputs, parameters, plan, query } from '../plans/plan-xml.js';
import { RandomSql } from '../sql/random-selects.js';
import { fuzz } from './support/fuzz.js';
import { Mutator } from './support/mutator.js';
import { runOnSamples, verdictOn } from './support/running.js';

const example = (path: string) => readFileSync(`examples/${path}`, 'utf8');
const ODD_WORDS = [...'()[]{}<>"\'|,;:$@*/\\&#%?.\n\r\0é🔭\ufeff', 'constructor', '__proto__', 'toString'];
const TABLES: QueryTable[] = [
  { kind: 'catalog', name: 'c' },
  ...['a', 'b'].map((name): QueryTable => ({ kind: 'stream', name, settings: { timePath: 't' } })),
  ...['bursts', 'neutrinos'].map((name): QueryTable => ({ kind: 'stream', name })),
];

/** Odd operands, and calls of each function with some of them. */
function expressions(operands: string[], functions: string[]) {
  const mutator = new Mutator(SEED);
  const call = (name: string, length: number) => `${name}(${Array.from({ length }, () => mutator.pick(operands))})`;
  return functions.flatMap((name) =>
    [1, 1, 2, 2, 3, 4].flatMap((length) => [call(name, length), mutator.pick(operands)]),
  );
}

const WXQUERY = {
  samples: [
    ...['vela/vela.xq', 'vela/rxj-trend.xq', 'vela/rxj-light-curve.xq', 'sky/alerts.xq'].map(example),
    example('sky/watchlist.xq').replace('watchlist', 'c').replace('radius div', 'ra div').replace('w/name', 'w/s'),
    ...fc.sample(fc.oneof(randomItemQuery, randomWindowQuery), { seed: SEED, numRuns: 10 }).map(printQuery),
    `declare namespace v = "urn:v"; declare variable $most := 1.3; (: a (: b :) :)
     for $p in stream("a")[x < $most] return <v:r n="{$p/@*} &amp; {{">&#65;{$p?"s", $p//m[last()], $p/s/text()}</v:r>`,
    'for $p in stream("a") return element r {attribute n {$p/id}, for $m at $i in $p/pt return $i + 1}',
    'for $p in stream("a"), $m in (for $q in $p/pt order by $q/m * 2 descending, $q/f return $q) return $m',
    'for $p in stream("a") where some $e in $p/en satisfies $e idiv 2 = 0 return if ($p/b) then -$p/x else $p/s || "!"',
    'for $p in stream("a") return <r>{round($p/x, 2), substring($p/s, 2, 1), subsequence($p/en, 1, 2), xs:integer($p/x)}</r>',
    'for $p in stream("a") where matches($p/s, "^v(e|a){1,2}", "i") return tokenize(replace($p/s, "(a)", "$1"), "e")',
    'for $w in stream("a") |t diff 1 step 0.5 by k, b| return <r>{window:key($w, 2), window:end($w), $w/item[1]/x, stddev($w/x)}</r>',
    'let $m := avg(stream("a")/x |count 2 step 1|) where $m > 0 return $m',
    'for $p in stream("a"), $q in stream("b") where abs($p/t - $q/t) * 2 <= 1 and $p/k = $q/k return <r>{$p} {$q/id}</r>',
    'for $p in stream("a"), $c in catalog("c") where sky:distance($p/ra, $p/dec, $c/ra, $c/dec) < 2 return $c/id',
    'for $p in stream("a") where ext:odd($p/id) return (ext:scale($p/x, by := 2, cuts := (1, 2)), ext:mirror($p/en)/w)',
    '<all>{ext:mean(stream("a")/x |count 2|)}</all>',
  ],
  values: expressions(
    `$p $p/x $p/s $p/en $p/pt $p//* $p/@a $w $w/x . () (1,2) "" "a" "(" -1 0.5 1e308 (1e308*9) 9007199254740993 true() <a/>
     <a>{$p}</a> stream("a") catalog("c") $p/pt[2] ($p/x=1)`.split(/\s+/),
    [...FUNCTIONS.keys(), ...'count sum min stddev position window:key ext:scale ext:mirror ext:mean'.split(' ')],
  ),
  words: [
    ...ODD_WORDS,
    ...FUNCTIONS.keys(),
    ...'(: :) <!-- <![CDATA[ &#0; &#x110000; xmlns xmlns:v () .. //'.split(' '),
  ],
  isText: true,
};

const sql = new RandomSql(seededRandom(SEED));
const SQL = {
  samples: [
    example('sql/coincidences.sql'),
    ...[1, 2, 3].flatMap(() => [
      `SELECT ${sql.list(['', 'a.'])} FROM a WHERE ${sql.condition([''], 2)}`,
      `SELECT k, ${sql.aggregates([''])} FROM a GROUP BY k, ${sql.pick('HOP(t, 1, 2)', 'TUMBLE(ROWS, 2)')} HAVING count(*) > 1`,
    ]),
    "WITH v AS (SELECT *, x::integer AS i FROM a) SELECT w.*, pt[1].m, pt[f = 'g'].m FROM (SELECT * FROM v) AS w /* c */",
    'SELECT window_start, k AS n, sum(x) FILTER (WHERE b IS TRUE), last(s) FROM a GROUP BY 2, TUMBLE(t, 0.5) -- c',
    "SELECT a.id, c.s FROM a LEFT JOIN c ON 1 = CONTAINS(POINT('ICRS', a.ra, a.dec), CIRCLE(c.ra, c.dec, 2 / 3))",
    'SELECT id FROM a WHERE EXISTS (SELECT 1 FROM c WHERE c.k = a.k) AND x NOT IN (SELECT x FROM c)',
    'SELECT * FROM a JOIN b USING (k) WHERE CONTAINS(POINT(a.ra, a.dec), POLYGON(120, -50, 140, -50, 130, -40)) = 1',
    "SELECT substr(s, 2, 1), round(x, 1), array_sum(en), sky.in_cone(ra, dec, 1, 2, 3) FROM a WHERE s LIKE 'a!%_' ESCAPE '!'",
    'SELECT scale(x, by => 2, cuts => ARRAY[1, 2]), "kit@1.0.0".mirror(en).w FROM a WHERE odd(id)',
    `CREATE STREAM d (t INTEGER NOT NULL, r ROW(x REAL UNIT 'deg'), v DOUBLE[]) WITH (time = t, key = 'r/x', lateness = 2);
     CREATE OR REPLACE VIEW v AS SELECT * FROM a WHERE x < 0; DROP VIEW IF EXISTS v`,
    'CREATE RULE C:1 ON a, b IF SELECT Notify_Ev AS a.x, b.id FROM a, b WHERE a.k = b.k THEN FUNC scale(by => 2)',
  ],
  values: expressions(
    `x s b en pt a.x c.k pt[2].m * a.* NULL TRUE '' 'a' '%' -1 0.5 1e308 9007199254740993 count(*) sum(x) (x>1) ARRAY[1]
     POINT(1,2) CIRCLE(ra,dec,1) x::text s::bigint window_end`.split(/\s+/),
    `count min variance first coalesce nullif greatest sign round trunc mod div power ln cot lower length substr trim replace
     strpos concat regexp_like array_min CONTAINS DISTANCE COORD1 POLYGON TUMBLE HOP sky_ra time_mjd scale mean`.split(
      /\s+/,
    ),
  ),
  words: [
    ...ODD_WORDS,
    ...'-- /* NOT NULL AS ON IN IS CASE END CAST DISTINCT SELECT FROM JOIN count min coalesce greatest trim mod power'.split(
      ' ',
    ),
  ],
  isText: true,
};

async function compileAndRun(text: string) {
  const statements = isSql(text) ? parseStatements(text) : [{ kind: 'query', text }];
  for (const { kind, text: own } of statements)
    if (kind === 'query' || kind === 'create') await runOnSamples(compileQuery(own, library, TABLES));
}

const DTD = '<![CDATA[<!ELEMENT r (i)*> <!ELEMENT i (x, en*)> <!ATTLIST i id CDATA #IMPLIED>]]>';
const PLANS = {
  samples: [
    plan(
      'top',
      '@Peer2-GSH@',
      [forward('show', '#thin'), hop('thin', '#in', 'i', 2)],
      plan('in', 0, forward('f', 'a')),
    ),
    plan(
      'p',
      0,
      query('q', 'a', 'for $i in stream("a") return $i/x', `<input-dtd>${DTD}</input-dtd>`),
      deletion('old'),
    ),
    ...[
      ['scale', inputs('a', 'x ./en LAST') + outputs('y ./r/@y FIRST') + parameters({ by: '@BY@', 'cuts[0]': 1 })],
      ['mirror', inputs('a', 'v[0] ./x', 'v[1] pt/m FIRST') + outputs('w[1] ./w', 'n ./more/n')],
    ].map(([name, body]) => plan('p', 1, operator('external', 'o', 'a', `codebase="kit" name="${name}"`, body))),
  ],
  words: [
    ...ODD_WORDS,
    '@@',
    '@NONE@',
    '&#10;',
    '<add/>',
    '<plan/>',
    ' dependencyToEnrich="a"',
    ' type="Double"',
    'mean',
  ],
  isText: true,
};

async function installAndRun(text: string) {
  for (const own of compileSteps(readPlan(text, new Map([['BY', '2']])).blueprint.steps, library))
    await runOnSamples(own);
}

describe.each([
  ['WXQuery', WXQUERY, compileAndRun],
  ['SQL', SQL, compileAndRun],
  ['plan XML', PLANS, installAndRun],
])('%s', (_, corpus, run) => {
  test('runs as it is', async () => {
    for (const text of corpus.samples) await run(text);
  });

  fuzz(
    'is refused with its place, or runs',
    500,
    (mutator) => mutator.mutate(corpus).toString(),
    (text) => verdictOn(text, () => run(text)),
  );
});
