import type { Batch } from '#batch';
import { createWriter, readInput, type ReadOptions } from '#formats';
import { QueryRunner, type QueryProblem } from '#operators';
import { layoutOf, QueryError, withTiming, type LatePolicy, type Query } from '#plan';
import { compileQuery } from '#query';

type Format = NonNullable<ReadOptions['format']>;

export interface Outcome {
  /** Each result as XML. */
  readonly results: string[];
  readonly problems: QueryProblem[];
}

/** The batches of a text, as the file "input" would give them. */
export async function read(text: string, format?: Format): Promise<Batch[]> {
  async function* chunks(): AsyncGenerator<Buffer> {
    yield Buffer.from(text);
  }
  const batches: Batch[] = [];
  for await (const { batch } of readInput({ source: 'input', chunks: chunks(), options: { format } }))
    batches.push(batch);
  return batches;
}

export function ndjson(items: readonly object[]): string {
  return items.map((item) => `${JSON.stringify(item)}\n`).join('');
}

/** Compiles a query and passes it through JSON, as the metastore does. */
export function plan(text: string, lateness?: number, late?: LatePolicy): Query {
  return JSON.parse(JSON.stringify(withTiming(compileQuery(text), () => ({ lateness, late }))));
}

export function asXml(query: Query, results: readonly Batch[]): string[] {
  const writer = createWriter('xml', layoutOf(query), { isLive: true });
  return results
    .flatMap((batch) => writer.write(batch).toString().split('\n').slice(0, -1))
    .map((line) => line.replace(/<([\w-]+)([^<>/]*)><\/\1>/g, '<$1$2/>'));
}

export function runBatches(query: Query, batches: readonly Batch[]): Outcome {
  const runner = new QueryRunner(query);
  const results = asXml(query, [...batches.map((batch) => runner.push(batch)), runner.end()]);
  return { results, problems: runner.problems.list() };
}

export async function run(text: string, input: string, lateness?: number, late?: LatePolicy): Promise<Outcome> {
  return runBatches(plan(text, lateness, late), await read(input, /^[<{]/.test(input) ? undefined : 'csv'));
}

/** The results on one line, with bare values unwrapped. */
export function brief({ results }: Outcome): string {
  return results.map((result) => result.replace(/^<value>(.*)<\/value>$|^<value\/>$/, '$1')).join(' | ');
}

/** The QueryError that an action throws, as "line:column message". */
export function refusal(action: () => unknown): string {
  try {
    action();
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    return `${error.place.line}:${error.place.column} ${error.message}`;
  }
  return 'accepted';
}
