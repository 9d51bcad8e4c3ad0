import { INPUT_LIMITS, TOO_MANY_CELLS } from '../../limits.js';
import type { DataType } from '../../table/table-column.js';
import { RowError, TextColumn } from '../../table/text-rows.js';
import type { ColumnEntry } from './ecsv-header.js';

const JSON_VALUE = /"[^"\\]*(?:\\.[^"\\]*)*"?|[^\s,[\]"]+/g;

/** Maps an ECSV type to a column's. Types that ECSV lacks, such as the dates of old files, stay text. */
function declaredType(datatype: string): DataType {
  if (/^(?:u?int(?:8|16|32|64)|float32)$/.test(datatype)) return datatype as DataType;
  if (/^float(?:16|64|128)$/.test(datatype)) return 'float64';
  return datatype === 'bool' ? 'boolean' : 'string';
}

/** Parses JSON with all values as text, since JSON.parse rounds ids and refuses NaN. Malformed JSON is undefined. */
function parseAsTexts(json: string): unknown {
  let count = 0;
  const quoted = json.replace(JSON_VALUE, (value) => {
    if (++count > INPUT_LIMITS.valuesPerItem) throw new RowError(TOO_MANY_CELLS);
    return value.startsWith('"') ? value : JSON.stringify(value === 'null' ? '' : value);
  });
  try {
    return JSON.parse(quoted);
  } catch {
    return undefined;
  }
}

/** A column of an ECSV table. Arrays of any dimension are a flat list. */
export class EcsvColumn extends TextColumn {
  /** An array's dimensions. A dimension that varies is NaN. */
  readonly dimensions: readonly number[] | undefined;
  readonly #subtype: string;

  constructor(
    { name, datatype, subtype = '', unit, ucd, coordinateSystem }: ColumnEntry,
    /** The indexes in a row of the column's cell and of its mask's cell. */
    readonly cell: number,
    readonly maskCell: number | undefined,
  ) {
    const [, element, sizes] = /^(\w+)\[(.+)\]$/.exec(subtype) ?? [];
    const isList = element !== undefined && element !== 'json';
    const declared = declaredType(isList ? element : datatype);
    super({ name: name || `column${cell + 1}`, declared, unit, ucd, coordinateSystem }, isList);
    this.dimensions = isList ? sizes.split(',').map(Number) : undefined;
    this.#subtype = subtype;
  }

  /** Splits a cell of this column, or of its mask, into its values. */
  split(text: string): string[] {
    if (!this.dimensions) return [text];
    if (text === '' || text === 'null' || text === '[]') return [];
    let level = [parseAsTexts(text)];
    for (const size of this.dimensions) {
      if (!level.every((list) => Array.isArray(list) && (Number.isNaN(size) || list.length === size))) this.#refuse();
      level = level.flat();
    }
    return level.every((value) => typeof value === 'string') ? level : this.#refuse();
  }

  #refuse(): never {
    throw new RowError(`the column "${this.name}" has a cell that is no JSON array of the subtype ${this.#subtype}.`);
  }
}
