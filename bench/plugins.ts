import { createWriter } from '#formats';
import { QueryRunner } from '#operators';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { bundledPlugins, bundlePlugin, codeOf, DEFAULT_SANDBOX, inspectPlugin, Sandbox, type Plugin } from '#sandbox';
import { photonDocument } from '../apps/cli/src/demo/photons.js';
import { all, readBatches } from './read-batches.js';
import { quantile } from './report.js';
import type { Row } from './suite.js';

const PHOTONS = 200_000;
const HEAVY_PHOTONS = 2000;
const ROUNDS = 9;
const TARGET_MICROSECONDS = 5;

const FOR = 'for $p in stream("photons")/photon';
/** Each query keeps the same few photons, so that writing results takes no time to speak of. */
const QUERIES = {
  without: `${FOR} where $p/coord/cel/ra > -1 and $p/coord/cel/dec > -30 return $p/phc`,
  function: `${FOR} where ext:transform($p/coord/cel/ra, $p/coord/cel/dec)/z > -0.5 return $p/phc`,
  operator: `for $p in ext:CoordinateStreamIterator(stream("photons")/photon, RA := coord/cel/ra, DEC := coord/cel/dec)
    where $p/cartesianCoordinates[3] > -0.5 return $p/phc`,
  heavy: `${FOR} return ext:orbit($p/en)`,
  split: 'for $w in stream("photons")/photon |count 500| return ext:orbits($w/photon/en)',
};

interface Setup {
  readonly query: string;
  readonly workers: number;
  readonly isTrusted?: boolean;
}

/** The median seconds of each setup, in alternating rounds after one that warms up. All must give the same results. */
async function compare(setups: readonly Setup[], count: number, plugins: readonly Plugin[]): Promise<number[]> {
  const batches = await all(readBatches(Buffer.concat([...photonDocument(count)]), 'xml'));
  const manifests = plugins.map(({ manifest }) => manifest);
  const answers = new Set<string>();
  const runs = setups.map(({ query: text, workers, isTrusted }) => {
    const sandbox = new Sandbox({
      ...DEFAULT_SANDBOX,
      workers,
      trusted: isTrusted ? manifests.map(({ hash }) => hash) : [],
    });
    for (const { files } of plugins) sandbox.load(codeOf(files));
    const query = compileQuery(text, () => manifests);
    return async (): Promise<number> => {
      const runner = new QueryRunner(query, undefined, sandbox.host());
      const writer = createWriter('csv', layoutOf(query), { isLive: true });
      const written: Buffer[] = [];
      const startMs = performance.now();
      // A batch remembers its columns and the answers of pure calls, so each run gets new ones.
      for (const batch of batches) written.push(writer.write(await runner.push(batch.locatedBy(batch.locate))));
      const seconds = (performance.now() - startMs) / 1000;
      answers.add(Buffer.concat(written).toString());
      return seconds;
    };
  });
  const times = setups.map((): number[] => []);
  for (let round = 0; round <= ROUNDS; round++) for (const [i, run] of runs.entries()) times[i].push(await run());
  if (answers.size > 1 || answers.has('')) throw new Error('the setups gave different results, or none');
  return times.map((own) => quantile(own.slice(1), 0.5));
}

export async function pluginCosts(): Promise<Row[]> {
  const files = await bundlePlugin('bench/heavy-plugin');
  const plugins = [...bundledPlugins(), { files, manifest: await inspectPlugin(files, DEFAULT_SANDBOX) }];

  const kinds = (['function', 'operator'] as const).flatMap((kind) =>
    [false, true].map((isTrusted) => ({ kind, isTrusted })),
  );
  const setups = kinds.map(({ kind, isTrusted }) => ({ query: QUERIES[kind], workers: 1, isTrusted }));
  const [base, ...times] = await compare([{ query: QUERIES.without, workers: 1 }, ...setups], PHOTONS, plugins);
  const rows = kinds.map(({ kind, isTrusted }, i): Row => {
    const microseconds = (1e6 * (times[i] - base)) / PHOTONS;
    const target = { claim: `${TARGET_MICROSECONDS} µs`, isMet: microseconds <= TARGET_MICROSECONDS };
    return {
      work: `The coordinate transformation as a ${isTrusted ? 'trusted' : 'sandboxed'} ${kind}`,
      figure: `${microseconds.toFixed(1)} µs an item`,
      target: isTrusted ? undefined : target,
    };
  });
  rows.push({
    work: 'Their ceiling: the query without a plugin, whose time is left out above',
    figure: `${((1e6 * base) / PHOTONS).toFixed(2)} µs an item`,
  });
  for (const kind of ['heavy', 'split'] as const) {
    const [one, two] = await compare(
      [1, 2].map((workers) => ({ query: QUERIES[kind], workers })),
      HEAVY_PHOTONS,
      plugins,
    );
    rows.push({
      work: `A plugin's ${kind} calls`,
      figure: `${(one / two).toFixed(2)} times as fast on two workers as on one: ${two.toFixed(2)} s against ${one.toFixed(2)} s`,
    });
  }
  return rows;
}
