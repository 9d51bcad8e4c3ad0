import { Refusal, type Caller, type SubscriptionRequest } from '#control';
import { declaredSchemaOf, MEGABYTE } from '#formats';
import { requireKnownPaths } from '#operators';
import { QueryError, scansOf, withJoinItems, withTiming, type Expr, type Query } from '#plan';
import { splitOverPartitions } from '#planner';
import { compileItemPath, compileQuery } from '#query';
import { noSuchStream, type CompiledQueries } from '../../access/index.js';
import { checkMember, MESSAGE_BYTES_MAX } from '../../common/index.js';
import { fitToDatasets, type Snapshot, type StreamRow } from '../../store/index.js';
import { tablesOf, type SeenFields } from './tables.js';

function pathOf(text: string | undefined): Expr | undefined {
  return text === undefined ? undefined : compileItemPath(text);
}

/** Checks a query against its streams, catalogues and regions, and gives it the streams' lateness and partitions. */
export function bindToInputs(
  compiled: Query,
  { streams: known, datasets }: Pick<Snapshot, 'streams' | 'datasets'>,
): { query: Query; streams: StreamRow[] } {
  const streams = scansOf(compiled.plan).map(({ stream: name, at }, _, all) => {
    const stream = known.get(name);
    if (!stream) throw new QueryError(noSuchStream(name, { streams: known }), at);
    const schema = declaredSchemaOf({ name, ...stream.settings }, 'schema');
    if (schema) requireKnownPaths(compiled, schema.fields, name);
    if (stream.settings.partitions > 1 && all.length > 1)
      throw new QueryError(`The stream "${name}" has several partitions, so it can't be read beside another.`, at);
    return stream;
  });
  fitToDatasets(compiled, datasets);
  const timed = withTiming(compiled, (name) => {
    const { lateness, late, timePath } = (known.get(name) as StreamRow).settings;
    return { lateness, late, time: pathOf(timePath) };
  });
  if (JSON.stringify(timed).length > MESSAGE_BYTES_MAX)
    throw new QueryError(`The query's plan is larger than ${MESSAGE_BYTES_MAX / MEGABYTE} MB.`);
  const { partitions, key } = streams[0].settings;
  return { query: partitions > 1 ? splitOverPartitions(timed, pathOf(key)) : timed, streams };
}

export function compileSubscription(
  { query, fallback, joinItems, name }: SubscriptionRequest,
  snapshot: Snapshot,
  seen: SeenFields,
  caller: Caller,
): CompiledQueries {
  // A replacing query can't see the stream that it will write, so its names mean what they would in a first query.
  const output = snapshot.streams.get(name ?? '');
  const tables = tablesOf(snapshot, seen, caller).filter(
    ({ settings }) => !output?.producer || settings !== output.settings,
  );
  const plan = (member: string, text: string): ReturnType<typeof bindToInputs> =>
    checkMember(member, () => {
      const compiled = compileQuery(text, () => snapshot.plugins, tables);
      return bindToInputs(withJoinItems(compiled, joinItems), snapshot);
    });
  const { query: main, streams } = plan('query', query);
  if (fallback === undefined) return { queries: [main], streams };
  const spare = plan('fallback', fallback);
  if (streams.length > 1) throw new Refusal(400, "A query that reads several streams can't have a fallback.");
  if (spare.streams.length > 1 || spare.streams[0] !== streams[0])
    throw new Refusal(400, `The fallback must read the same stream as the query, "${streams[0].name}".`);
  return { queries: [main, spare.query], streams };
}
