import { BatchBuilder, TEXT_TOKENS, Token, UNNAMED_ITEM, type Field, type Label } from '#batch';
import { framing } from '../coordinates/coordinate-system.js';
import { schemaOfTable } from '../reading/table-schema.js';

export const ROW = new Token({ kind: 'element', name: UNNAMED_ITEM });
const COMPLEX_PARTS = ['re', 'im'].map((name) => new Token({ kind: 'element', name }));

export type DataType =
  'boolean' | 'bit' | 'string' | `${'int' | 'uint'}${8 | 16 | 32 | 64}` | `float${32 | 64}` | `complex${64 | 128}`;

export interface TypedColumnLabel extends Pick<
  Label,
  'name' | 'unit' | 'ucd' | 'coordinateSystem' | 'timeSystem' | 'xtype'
> {
  readonly declared: DataType;
}

/** Builds the nodes of a column with a declared type, as a binary FITS table has them for the same values. */
export class TableColumn {
  readonly name: string;
  readonly type: DataType;
  /** How many values make one element, which is two for a complex number. */
  readonly parts: number;
  /** The token of a value's text node. */
  readonly text: Token;
  readonly #element: Token;
  readonly #emptyList: Token;

  constructor({ name, declared, unit, ucd, coordinateSystem, timeSystem, xtype }: TypedColumnLabel, isList = false) {
    const label: Label = {
      kind: 'element',
      name,
      declared,
      unit: unit?.trim() || undefined,
      ucd: ucd?.trim() || undefined,
      ...framing({ name, ucd }, coordinateSystem),
      timeSystem,
      xtype,
    };
    this.name = name;
    this.type = declared;
    this.parts = declared.startsWith('complex') ? 2 : 1;
    const isTruth = declared === 'bit' || declared === 'boolean';
    this.text = TEXT_TOKENS[isTruth ? 'boolean' : declared === 'string' ? declared : 'number'];
    this.#element = new Token({ ...label, listed: isList || undefined });
    this.#emptyList = new Token({ ...label, array: true });
  }

  /** Opens the nodes around a row's value with this index in the column. `close` follows after the value's cell. */
  open(builder: BatchBuilder, index: number): void {
    if (this.parts === 1 || index % 2 === 0) builder.open(this.#element);
    if (this.parts === 2) builder.open(COMPLEX_PARTS[index % 2]);
  }

  close(builder: BatchBuilder, index: number): void {
    builder.close();
    if (this.parts === 2 && index % 2 === 1) builder.close();
  }

  addEmptyList(builder: BatchBuilder): void {
    builder.open(this.#emptyList);
    builder.close();
  }
}

export function schemaOfColumns(columns: readonly TableColumn[]): Field[] {
  const builder = new BatchBuilder();
  builder.open(ROW);
  for (const column of columns) {
    for (let part = 0; part < column.parts; part++) {
      column.open(builder, part);
      builder.value(column.text, '');
      column.close(builder, part);
    }
  }
  builder.close();
  return schemaOfTable(builder.endItem());
}
