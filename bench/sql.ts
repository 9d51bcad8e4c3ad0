import type { Batch } from '#batch';
import { createWriter } from '#formats';
import { QueryRunner } from '#operators';
import {
  allOf,
  conjunctsOf,
  inputsOf,
  ITEM,
  layoutOf,
  mapStages,
  memberStep,
  pathFrom,
  replaceItem,
  scansOf,
  type LogicalPlan,
  type Query,
} from '#plan';
import { compileQuery, type QueryTable } from '#query';
import { atmosphere, MODELS } from './atmosphere.js';
import { all, readBatches } from './read-batches.js';
import { judge, machine, quantile } from './report.js';

const SLICES = 1_000_000;
const ROUNDS = 9;
const TARGET = 1.5;

const TABLES: QueryTable[] = [
  { kind: 'stream', name: 'data', settings: { timePath: 'timestep' } },
  { kind: 'stream', name: 'requests', settings: { timePath: 'timestep', events: 'interval', key: 'aid' } },
  { kind: 'stream', name: 'network', settings: { timePath: 'timestep', events: 'interval' } },
];
const RULE = `SELECT d.timestep, d.level, d.ozone, r.priority FROM data d, requests r, network n
  WHERE d.aid = r.aid AND d.level >= 18 AND d.ozone > 2 AND d.temperature < 255
    AND r.lat_point >= d.lat_min AND r.lat_point <= d.lat_max AND r.priority > 1 AND n.latency < 80`;
/** The costly test is written first, and the test that drops most changes halfway. */
const BADLY_WRITTEN = `SELECT timestep, level FROM data WHERE label LIKE '%O% run %' AND ozone > 3.8 AND temperature > 245`;

type Streams = Record<string, () => AsyncIterable<Batch> | Batch[]>;
type Contender = (streams: Streams) => Promise<string>;

/** The rule as one would write it by hand, knowing its columns, and that its input is clean and in order. */
const writtenOut: Contender = async ({ data, requests, network }) => {
  const numbersOf = (batches: Batch[], cells: number): number[][] =>
    batches.flatMap((batch) =>
      Array.from(batch.bases, (base) => Array.from({ length: cells }, (_, cell) => batch.cells.number(base, cell))),
    );
  const asked = numbersOf(await all(requests()), 4);
  const states = numbersOf(await all(network()), 2);
  const inForce = new Array<number[] | undefined>(MODELS);
  let nextAsked = 0;
  let nextState = 0;
  let latency = Infinity;
  let csv = 'timestep,level,ozone,priority\n';
  for await (const { cells, bases } of data()) {
    for (let row = 0; row < bases.length; row++) {
      const base = bases[row];
      const timestep = cells.number(base, 0);
      for (; nextAsked < asked.length && asked[nextAsked][0] <= timestep; nextAsked++)
        inForce[asked[nextAsked][1]] = asked[nextAsked];
      for (; nextState < states.length && states[nextState][0] <= timestep; nextState++) latency = states[nextState][1];
      if (!(latency < 80 && cells.number(base, 4) >= 18 && cells.number(base, 6) > 2 && cells.number(base, 7) < 255))
        continue;
      const request = inForce[cells.number(base, 1)];
      if (request && request[3] > 1 && request[2] >= cells.number(base, 2) && request[2] <= cells.number(base, 3))
        csv += `${timestep},${cells.text(base, 4)},${cells.text(base, 6)},${request[3]}\n`;
    }
  }
  return csv;
};

function running(query: Query): Contender {
  return async (streams) => {
    const runner = new QueryRunner(query);
    const writer = createWriter('csv', layoutOf(query), { isLive: true });
    const written = [writer.head];
    for (const [scan, { stream }] of [...scansOf(query.plan).entries()].reverse()) {
      for await (const batch of streams[stream]())
        written.push(writer.write(await runner.push(batch, undefined, scan)));
      written.push(writer.write(await runner.end(scan)));
    }
    return Buffer.concat([...written, ...writer.close()]).toString();
  };
}

function withSelectionsAbove(stage: LogicalPlan): LogicalPlan {
  if (stage.kind !== 'join') return stage;
  const tests = inputsOf(stage).flatMap((below, member) =>
    below.kind === 'filter'
      ? [replaceItem(below.predicate, pathFrom(ITEM, [memberStep(member, stage.members[member].name)]))]
      : [],
  );
  const [input, ...sides] = inputsOf(stage).map((below) => (below.kind === 'filter' ? below.input : below));
  const members = stage.members.map((member) => ({ ...member, columns: [[]] }));
  return { kind: 'filter', input: { ...stage, input, sides, members }, predicate: allOf(tests) };
}

/** A filter for each test keeps them in their order. */
function inWrittenOrder(stage: LogicalPlan): LogicalPlan {
  return stage.kind === 'filter'
    ? conjunctsOf(stage.predicate).reduce<LogicalPlan>(
        (input, predicate) => ({ kind: 'filter', input, predicate }),
        stage.input,
      )
    : stage;
}

/** The first contender's median time over the second's, from alternating rounds. */
async function race(title: string, streams: Streams, contenders: Record<string, Contender>): Promise<number> {
  const times = Object.values(contenders).map((): number[] => []);
  const outputs = new Set<string>();
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, contender] of Object.values(contenders).entries()) {
      const start = performance.now();
      const output = await contender(streams);
      times[index].push(performance.now() - start);
      outputs.add(output);
    }
  }
  const medians = times.map((own) => quantile(own, 0.5));
  const figures = Object.keys(contenders).map((name, i) => `${name} ${((medians[i] * 1e6) / SLICES).toFixed(0)} ns`);
  console.log(`${title}: ${figures.join(', ')}; ratio ${(medians[0] / medians[1]).toFixed(2)}`);
  judge(`the same ${[...outputs][0].split('\n').length - 2} results`, outputs.size === 1);
  return medians[0] / medians[1];
}

async function main(): Promise<void> {
  console.log(`A million slices of an atmosphere; times are for each slice. ${machine()}`);
  const fromBytes: Streams = {};
  const parsed: Streams = {};
  for (const [name, text] of Object.entries(atmosphere(SLICES))) {
    const bytes = Buffer.from(text);
    const batches = await all(readBatches(bytes, 'csv'));
    fromBytes[name] = () => readBatches(bytes, 'csv');
    // Each round gets copies of the batches, which lack the numbers that an earlier round has parsed.
    parsed[name] = () => batches.map((batch) => batch.locatedBy(batch.locate));
  }
  const [rule, badlyWritten] = [RULE, BADLY_WRITTEN].map((text) => compileQuery(text, undefined, TABLES));
  const pair = { StarGlobe: running(rule), 'written out': writtenOut };
  const ratio = await race('Seven selections and two joins, from CSV to CSV', fromBytes, pair);
  judge(`${ratio.toFixed(2)} times the time of the function (at most ${TARGET})`, ratio <= TARGET);
  await race('The same, on rows that are already split into cells', parsed, pair);
  await race('Selections', parsed, {
    'above the joins': running(mapStages(rule, withSelectionsAbove)),
    below: running(rule),
  });
  await race('Three tests', parsed, {
    'as written': running(mapStages(badlyWritten, inWrittenOrder)),
    reordered: running(badlyWritten),
  });
}

void main();
