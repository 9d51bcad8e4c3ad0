import type { Field } from '#batch';
import type { Caller } from '#control';
import { declaredSchemaOf } from '#formats';
import { isSql, type QueryTable } from '#query';
import type { DatasetRow, Snapshot } from '../../store/index.js';
import type { SamplingService } from '../statistics/sampling.service.js';

/** The fields that each stream's newest items have, by the stream's name. */
export type SeenFields = ReadonlyMap<string, readonly Field[]>;

const SAMPLED_STREAMS_MAX = 16;

/**
 * Samples the streams without a schema that these SQL texts may name. Their fields tell the compiler how a column's
 * name is spelt, and which table has it.
 */
export async function seenFieldsOf(
  texts: readonly string[],
  { streams }: Snapshot,
  sampling: SamplingService,
): Promise<SeenFields> {
  const seen = new Map<string, readonly Field[]>();
  const words = texts.filter(isSql).join(' ').toLowerCase();
  const named = [...streams.values()].filter(
    ({ name, settings: { schema, columns, eventType = name } }) =>
      !schema && !columns && [name, eventType].some((own) => words.includes(own.toLowerCase())),
  );
  for (const stream of named.sort((a, b) => b.name.length - a.name.length).slice(0, SAMPLED_STREAMS_MAX))
    seen.set(stream.name, await sampling.fieldsOf(stream));
  return seen;
}

export function tablesOf({ streams, datasets }: Snapshot, seen: SeenFields, caller: Caller): QueryTable[] {
  const byName = new Map([...streams.values()].map((stream) => [stream.name.toLowerCase(), stream]));
  // Anyone may name a catalogue, so a stranger's gives way to a stream instead of making its name ambiguous.
  const givesWay = ({ name, owner }: DatasetRow): boolean => {
    const stream = byName.get(name.toLowerCase());
    return stream !== undefined && ![stream.settings.owner, caller.owner].includes(owner ?? undefined);
  };
  const catalogs = new Map(
    datasets.filter((row) => row.kind === 'catalog' && !givesWay(row)).map(({ name, summary }) => [name, summary]),
  );
  return [
    ...[...streams.values()].map(({ name, settings }): QueryTable => ({
      kind: 'stream',
      name,
      settings,
      fields: () => declaredSchemaOf({ name, ...settings }, 'schema')?.fields ?? seen.get(name) ?? [],
    })),
    ...[...catalogs].map(([name, { fields = [] }]): QueryTable => ({ kind: 'catalog', name, fields: () => fields })),
  ];
}
