import { Refusal, type Caller, type SubscriptionRequest } from '#control';
import { declaredSchemaOf, MEGABYTE } from '#formats';
import { requireKnownPaths } from '#operators';
import { QueryError, scansOf, withJoinItems, withTiming, type Expr, type Query } from '#plan';
import { splitOverPartitions } from '#planner';
import { compileItemPath, compileQuery } from '#query';
import type { StreamRow } from '../store/entities.js';
import type { Snapshot } from '../store/snapshot.js';
import { checking } from '../checking.js';
import { fitToDatasets } from '../datasets/dataset-list.js';
import { MESSAGE_BYTES_MAX } from '../pages.js';
import { noSuchStream } from '../streams/find-stream.js';
import { tablesOf, type SeenFields } from './tables.js';

export interface Compiled {
  /** The query, followed by its fallback if it has one. */
  readonly queries: Query[];
  /** One for each of the query's scans. */
  readonly streams: StreamRow[];
}

function pathOf(text: string | undefined): Expr | undefined {
  return text === undefined ? undefined : compileItemPath(text);
}

/** Checks a query against its streams, catalogues and regions, and gives it the streams' lateness and partitions. */
export function fitToSources(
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

export function planSubscription(
  { query, fallback, joinItems, name }: SubscriptionRequest,
  snapshot: Snapshot,
  seen: SeenFields,
  caller: Caller,
): Compiled {
  // A query that replaces another means by its names what it would if it were the first.
  const output = snapshot.streams.get(name ?? '');
  const tables = tablesOf(snapshot, seen, caller).filter(
    ({ settings }) => !output?.producer || settings !== output.settings,
  );
  const plan = (member: string, text: string): ReturnType<typeof fitToSources> =>
    checking(member, () =>
      fitToSources(
        withJoinItems(
          compileQuery(text, () => snapshot.plugins, tables),
          joinItems,
        ),
        snapshot,
      ),
    );
  const { query: main, streams } = plan('query', query);
  if (fallback === undefined) return { queries: [main], streams };
  const spare = plan('fallback', fallback);
  if (streams.length > 1) throw new Refusal(400, "A query that reads several streams can't have a fallback.");
  if (spare.streams.length > 1 || spare.streams[0] !== streams[0])
    throw new Refusal(400, `The fallback must read the same stream as the query, "${streams[0].name}".`);
  return { queries: [main, spare.query], streams };
}
