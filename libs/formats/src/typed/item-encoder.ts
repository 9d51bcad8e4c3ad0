import { formatNumeric, parseNumeric, type Batch, type Cells, type Shape } from '#batch';
import type { ColumnSpec } from '#plan';
import { Encoder } from '../formats/avro/encoder.js';
import { isPacked, unpackFloats } from '../formats/avro/packed-floats.js';
import type { Envelope, Packet } from '../formats/avro/packet.js';
import { INPUT_LIMITS, ITEM_SIZE } from '../limits.js';
import { bindRecord, ColumnMismatch, type ColumnBinding, type RecordBinding } from './binding.js';
import { reconcile, type Converter } from './declarations.js';
import { isNullable, type StorageLayout } from './storage-layout.js';
import { inputTypeOf, isMissing, writeValue, type InputType } from './values.js';

const EXCERPT_CHARACTERS = 40;
const NULL_BRANCH = 0;
const VALUE_BRANCH = 1;
const UNTYPED: InputType = { type: 'untyped' };
const FLOAT: InputType = { type: 'number', declared: 'float64' };
const JSON_MEMBER = /"(?:[^"\\]|\\.)*"|[^\s,[\]]+/g;

function excerpt(text: string): string {
  return JSON.stringify(text.length > EXCERPT_CHARACTERS ? `${text.slice(0, EXCERPT_CHARACTERS)}...` : text);
}

/** Splits a list in one cell, as CSV has it. JSON.parse only validates the list, since it rounds long ids. */
function membersOf(text: string): string[] | undefined {
  try {
    const members: unknown = text.startsWith('[') && JSON.parse(text);
    if (!Array.isArray(members) || members.some((member) => member instanceof Object)) return undefined;
  } catch {
    return undefined;
  }
  return (text.match(JSON_MEMBER) ?? []).map((member) =>
    member.startsWith('"') ? (JSON.parse(member) as string) : member === 'null' ? '' : member,
  );
}

/** How the items of one shape are written. */
interface ShapePlan {
  readonly record: RecordBinding;
  readonly converters: ReadonlyMap<ColumnBinding, Converter>;
  readonly envelope: Envelope;
}

/** Checks items of any format against a stream's columns, and writes them in its layout. */
export class ItemEncoder {
  readonly #plans = new WeakMap<Shape, ShapePlan>();
  readonly #out = new Encoder();
  #cells!: Cells;
  #converters!: ShapePlan['converters'];
  #base = 0;
  #isXml = false;
  #values = 0;

  constructor(private readonly layout: StorageLayout) {}

  /** Encodes a row as an Avro record. Throws a ColumnMismatch if it doesn't fit. */
  encode(batch: Batch, row: number): Packet {
    const shape = batch.shape(row);
    this.#cells = batch.cells;
    this.#base = batch.bases[row];
    this.#values = 0;
    this.#out.length = 0;
    this.#isXml = shape.label.xmlRoot !== undefined;
    const { record, converters, envelope } = this.#plans.get(shape) ?? this.#plan(shape);
    this.#converters = converters;
    this.#record(record);
    if (this.#out.length > INPUT_LIMITS.itemBytes)
      throw new ColumnMismatch(`the item takes more than ${ITEM_SIZE} in the stream's layout.`);
    return { envelope, bytes: Buffer.from(this.#out.view()) };
  }

  #plan(shape: Shape): ShapePlan {
    const { name, xmlRoot, columns } = this.layout.item;
    if (this.#isXml && xmlRoot !== undefined && shape.label.name !== name)
      throw new ColumnMismatch(`the schema allows no item "${shape.label.name}", only "${name}".`);
    const record = bindRecord(columns, shape);
    const { converters, inherited } = reconcile(record);
    const plan = { record, converters, envelope: this.layout.envelopeWith(inherited) };
    this.#plans.set(shape, plan);
    return plan;
  }

  #count(values: number): void {
    if ((this.#values += values) > INPUT_LIMITS.valuesPerItem)
      throw new ColumnMismatch(
        `the item has more than ${INPUT_LIMITS.valuesPerItem} values, with those that are missing.`,
      );
  }

  #text({ leaf }: Shape): string {
    return leaf ? this.#cells.text(this.#base, leaf.firstCell) : '';
  }

  #hasValue(node: Shape, column?: ColumnSpec): boolean {
    return node.leaf !== undefined && !isMissing(this.#text(node), node.leaf, column);
  }

  /** A record counts as missing if all its fields are. */
  #isBlank({ fields, stray }: RecordBinding): boolean {
    return !(stray && this.#hasValue(stray)) && fields.every((field) => this.#hasNothing(field));
  }

  #hasNothing({ column, nodes, records }: ColumnBinding): boolean {
    return column.columns
      ? records.every((record) => this.#isBlank(record))
      : !nodes.some((node) => this.#hasValue(node, column));
  }

  #record({ fields, stray }: RecordBinding, path?: string): void {
    if (stray && this.#hasValue(stray))
      throw new ColumnMismatch(
        `${path ? `"${path}"` : 'the item'} is ${excerpt(this.#text(stray))}, which is no record.`,
      );
    this.#count(fields.length);
    for (const binding of fields) {
      if (binding.column.list) this.#list(binding);
      else this.#member(binding, 0);
    }
  }

  #list(binding: ColumnBinding): void {
    const { column, path, nodes } = binding;
    if (nodes.length === 1 && isPacked(nodes[0].label) && !column.columns) return this.#floats(binding, nodes[0]);
    const sole = nodes.length === 1 && !nodes[0].label.listed ? nodes[0] : undefined;
    const isAbsent = nodes.length === 0 || (sole && !sole.label.array && this.#hasNothing(binding));
    if (isAbsent && column.required) throw new ColumnMismatch(`"${path}" is required, but is missing.`);
    const inCell =
      sole?.leaf?.type === 'untyped' && !this.#isXml && !column.columns ? membersOf(this.#text(sole)) : undefined;
    const count = isAbsent || sole?.label.array ? 0 : (inCell ?? nodes).length;
    this.#count(count);
    if (count > 0) this.#out.long(count);
    for (let index = 0; index < count; index++) {
      if (inCell) this.#value(binding, inCell[index], UNTYPED);
      else this.#member(binding, index);
    }
    this.#out.long(0);
  }

  #floats(binding: ColumnBinding, packed: Shape): void {
    const floats = unpackFloats(packed.label, this.#text(packed));
    const { type } = binding.column;
    this.#count(floats.length);
    if (floats.length > 0) this.#out.long(floats.length);
    const isConverted = this.#converters.has(binding);
    for (const value of floats) {
      if (isConverted) this.#value(binding, formatNumeric(value), FLOAT);
      else if (type === 'double') this.#out.double(value);
      else if (type === 'real' && Number.isFinite(Math.fround(value))) this.#out.float(value);
      else this.#value(binding, formatNumeric(value), FLOAT);
    }
    this.#out.long(0);
  }

  #member(binding: ColumnBinding, index: number): void {
    const { column, path, nodes, records } = binding;
    const leaf = nodes.at(index)?.leaf;
    if (!column.columns) return this.#value(binding, leaf ? this.#text(leaf) : '', leaf ? inputTypeOf(leaf) : UNTYPED);
    const record = records.at(index);
    // Unlike XML's empty element, JSON's null is no record.
    const mayBeMissing = isNullable(column) || (record?.stray && !this.#isXml);
    if (!record || (mayBeMissing && this.#isBlank(record))) return this.#missing(binding);
    if (isNullable(column)) this.#out.long(VALUE_BRANCH);
    this.#record(record, path);
  }

  #value(binding: ColumnBinding, text: string, source: InputType): void {
    const { column, path } = binding;
    if (isMissing(text, source, column)) return this.#missing(binding);
    if (isNullable(column)) this.#out.long(VALUE_BRANCH);
    const fault = writeValue(this.#out, this.#inColumnsUnit(binding, text), source, column);
    if (fault) throw new ColumnMismatch(`"${path}" is ${excerpt(text)}, which ${fault}.`);
  }

  /** Converts a number to its column's unit. Other text stays as it is, for its column to refuse. */
  #inColumnsUnit(binding: ColumnBinding, text: string): string {
    const convert = this.#converters.get(binding);
    const number = convert && parseNumeric(text);
    return convert && number !== undefined ? formatNumeric(convert(Number(number))) : text;
  }

  #missing({ column, path }: ColumnBinding): void {
    if (isNullable(column)) this.#out.long(NULL_BRANCH);
    else if (column.list) this.#out[column.type === 'real' ? 'float' : 'double'](NaN);
    else throw new ColumnMismatch(`"${path}" is required, but is missing.`);
  }
}
