import { createHash } from 'node:crypto';
import type { Field } from '#batch';
import { BoundedCache } from '#common';
import { TEXT_FIELD, type ColumnSpec, type DeclaredType } from '#plan';
import type { Annotation } from '../formats/avro/annotation.js';
import { encodeHeader } from '../formats/avro/container.js';
import { ContainerHead, SYNC_BYTES, type Envelope } from '../formats/avro/packet.js';
import { AvroSchema } from '../formats/avro/schema.js';
import { isAttribute, type ItemType } from './columns.js';
import type { InheritedLabels } from './declarations.js';

const AVRO_NAME = /^[A-Za-z]\w*$/;
const CACHED_ENVELOPES_MAX = 64;

const SCALARS = {
  boolean: { avro: 'boolean', declared: 'boolean' },
  smallint: { avro: { type: 'int', logicalType: 'smallint' }, declared: 'int16' },
  integer: { avro: 'int', declared: 'int32' },
  bigint: { avro: 'long', declared: 'int64' },
  real: { avro: 'float', declared: 'float32' },
  double: { avro: 'double', declared: 'float64' },
  text: { avro: 'string', declared: 'string' },
  blob: { avro: 'bytes', declared: 'bytes' },
} satisfies Record<Exclude<DeclaredType, 'record'>, unknown>;

/** Whether a column's values are unions with null. A list of floats uses NaN instead, so that its width is fixed. */
export function isNullable({ type, list, required }: ColumnSpec): boolean {
  return list ? type !== 'real' && type !== 'double' : !required;
}

/** Sorts the attributes first, as they are in any item. */
function inStoredOrder(columns: readonly ColumnSpec[]): ColumnSpec[] {
  return columns
    .toSorted((a, b) => Number(isAttribute(b)) - Number(isAttribute(a)))
    .map((column) => (column.columns ? { ...column, columns: inStoredOrder(column.columns) } : column));
}

/** Builds the Avro schema of a record. Avro allows few characters in names, so the real ones are in annotations. */
function definitionOf(
  columns: readonly ColumnSpec[],
  recordName: string,
  inherited: InheritedLabels,
  prefix = '',
): object {
  const fields = columns.map((column, index) => {
    const { name, type, list, unit, ucd } = column;
    const plain =
      type === 'record'
        ? definitionOf(column.columns ?? [], `${recordName}_${index}`, inherited, `${prefix}${name}/`)
        : SCALARS[type].avro;
    const value = isNullable(column) ? ['null', plain] : plain;
    return {
      name: AVRO_NAME.test(name) ? name : `_${index}`,
      type: list ? { type: 'array', items: value } : value,
      starglobe: { name, unit, ucd, ...inherited.get(prefix + name) } satisfies Annotation,
    };
  });
  return { type: 'record', name: recordName, fields };
}

function fieldsOf(columns: readonly ColumnSpec[]): Field[] {
  return columns.map((column) => {
    const { name, type, list, unit, ucd } = column;
    const kind = name === TEXT_FIELD ? 'text' : isAttribute(column) ? 'attribute' : 'element';
    return {
      kind,
      name: kind === 'text' ? '' : name.replace(/^@/, ''),
      uri: '',
      declared: type === 'record' ? undefined : SCALARS[type].declared,
      listed: list || undefined,
      unit,
      ucd,
      children: fieldsOf(column.columns ?? []),
    };
  });
}

/** How a typed stream's items are stored: as Avro records, whose schema has all that it takes to read them again. */
export class StorageLayout {
  readonly item: ItemType;
  /** The paths that the items can have. */
  readonly field: Field;
  readonly #envelopes = new BoundedCache<Envelope>(CACHED_ENVELOPES_MAX);

  constructor({ name, xmlRoot, columns }: ItemType) {
    this.item = { name, xmlRoot, columns: inStoredOrder(columns) };
    this.field = { kind: 'element', name, uri: '', xmlRoot, children: fieldsOf(this.item.columns) };
  }

  /** Returns the envelope for items whose input declares more than the columns do. The records' bytes don't vary. */
  envelopeWith(inherited: InheritedLabels): Envelope {
    return this.#envelopes.get(JSON.stringify([...inherited]), () => this.#makeEnvelope(inherited));
  }

  #makeEnvelope(inherited: InheritedLabels): Envelope {
    const { name, xmlRoot, columns } = this.item;
    const definition = {
      ...definitionOf(columns, 'item', inherited),
      starglobe: { name, xmlRoot } satisfies Annotation,
    };
    const json = Buffer.from(JSON.stringify(definition));
    const sync = createHash('sha256').update(json).digest().subarray(0, SYNC_BYTES);
    const frame = new ContainerHead({ bytes: encodeHeader([['avro.schema', json]], sync) });
    return { schema: new AvroSchema([definition]), frame };
  }
}
