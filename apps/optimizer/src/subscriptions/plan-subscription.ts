import { Refusal, type SubscriptionRequest } from '#control';
import { MEGABYTE, schemaOfDtd } from '#formats';
import { requireKnownPaths } from '#operators';
import { QueryError, scanOf, withTiming, type Query } from '#plan';
import { splitOverPartitions } from '#planner';
import { compileItemPath, compileQuery } from '#query';
import type { StreamRow } from '../catalogue/entities.js';
import type { Snapshot } from '../catalogue/snapshot.js';
import { checking } from '../checking.js';
import { noSuchStream } from '../streams/streams.service.js';

/** Plans travel in control messages. */
const PLAN_BYTES_MAX = 4 * MEGABYTE;

function planQuery(text: string, snapshot: Snapshot): [Query, StreamRow] {
  const compiled = compileQuery(text);
  const { stream: name, at } = scanOf(compiled.plan);
  const stream = snapshot.streams.get(name);
  if (!stream) throw new QueryError(noSuchStream(name, snapshot), at);
  const { schema, lateness, timePath, partitions, key } = stream.settings;
  if (schema !== undefined) requireKnownPaths(compiled, schemaOfDtd(schema, 'schema'), `The stream "${name}"`);
  const [time, keyPath] = [timePath, key].map((path) => (path === undefined ? undefined : compileItemPath(path)));
  const timed = withTiming(compiled, { lateness, time });
  if (JSON.stringify(timed).length > PLAN_BYTES_MAX)
    throw new QueryError(`The query's plan is larger than ${PLAN_BYTES_MAX / MEGABYTE} MB.`);
  return [partitions > 1 ? splitOverPartitions(timed, keyPath) : timed, stream];
}

/** The compiled query, followed by its fallback if it has one, and the stream that they read. */
export function planSubscription(
  { query, fallback }: SubscriptionRequest,
  snapshot: Snapshot,
): { queries: Query[]; stream: StreamRow } {
  const [main, stream] = checking('query', () => planQuery(query, snapshot));
  if (fallback === undefined) return { queries: [main], stream };
  const [spare, spareStream] = checking('fallback', () => planQuery(fallback, snapshot));
  if (spareStream !== stream)
    throw new Refusal(400, `The fallback must read the same stream as the query, "${stream.name}".`);
  return { queries: [main, spare], stream };
}

/** The first entries, as many as one message can carry. */
export function fitting<Entry>(entries: readonly Entry[]): Entry[] {
  let size = 0;
  return entries.filter((entry, index) => (size += JSON.stringify(entry).length) <= PLAN_BYTES_MAX || index === 0);
}
