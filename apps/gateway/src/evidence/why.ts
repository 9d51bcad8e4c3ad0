import { Structure } from '#batch';
import { suggest } from '#common';
import { Refusal, type StreamInfo } from '#control';
import { describeProblem, requireUnambiguousPaths, traceItem, unseenPathWarnings, type Condition } from '#operators';
import type { WhyAnswer, WhyRequest } from '../schemas/evidence-schemas.js';
import { findItem, selectionOf } from './find-item.js';
import { createRunner, evaluate, type QueryContext } from './query-context.js';
import { ResultSample } from './result-sample.js';

const RESULTS_SHOWN = 10;

function flatten(conditions: readonly Condition[], depth = 0): WhyAnswer['conditions'] {
  return conditions.flatMap(({ parts, ...condition }) => [{ depth, ...condition }, ...flatten(parts, depth + 1)]);
}

function scanOfStream(streams: readonly StreamInfo[], name = streams[0].name): number {
  const names = streams.map((stream) => stream.name);
  if (!names.includes(name)) throw new Refusal(400, `The query doesn't read "${name}".${suggest(name, names)}`);
  return names.indexOf(name);
}

/** Finds a stored item, and tells which of the query's conditions it meets. */
export async function explainItem(context: QueryContext, request: WhyRequest): Promise<WhyAnswer> {
  const { query, streams, host, datasets } = context;
  const scan = scanOfStream(streams, request.stream);
  const { name } = streams[scan];
  const { batch, first, partition } = await findItem(context, streams[scan], request);
  const structure = new Structure();
  structure.observe(batch);
  await evaluate(() => requireUnambiguousPaths(query, structure.items, name));
  const { conditions, covered, next } = await evaluate(() =>
    traceItem(query, scan, batch, { host, datasets: () => datasets }),
  );

  const runner = createRunner(covered, context);
  const content = new ResultSample(selectionOf(name), 1);
  const results = new ResultSample(query, next ? 0 : RESULTS_SHOWN);
  content.write(batch);
  results.write(await evaluate(() => runner.push(batch)));
  const absent = unseenPathWarnings(query, structure.items, name).map((text) =>
    text.replace('no item had', 'the item has no'),
  );
  const problems = runner.problems.list().map(describeProblem);
  return {
    stream: name,
    partition,
    item: first + 1,
    content: content.lines.at(0),
    passed: conditions.every(({ holds }) => holds),
    conditions: flatten(conditions),
    next,
    results: results.lines,
    warnings: [...new Set([...absent, ...problems, ...content.warnings, ...results.warnings])],
  };
}
