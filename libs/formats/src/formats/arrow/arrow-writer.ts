import type { Batch as ArrowArray, DataType, Field } from '@uwdata/flechette';
import { ByteWriter, type Digits } from '#batch';
import { scalarsOf, textAt, valuesOf, type ColumnValues, type Texts } from '../../table/chunk.js';
import type { OutputColumn } from '../../table/columns.js';
import { decimalWords } from '../../table/decimals.js';
import { isTrue, numbersOf } from '../../table/numbers.js';
import type { OutputTable, TableEncoder, TableFormat } from '../../table/table-writer.js';
import { arrowArray, arrowStream, flechette, type Buffers } from './flechette.js';

const END_MARK_BYTES = 8;

/** The most digits that Arrow's decimals of each bit width hold. A decimal with more is written as text. */
const DECIMAL_DIGITS_MAX = [
  [128, 38],
  [256, 76],
] as const;

function decimalOf({ decimal }: OutputColumn): (Digits & { readonly bits: 128 | 256 }) | undefined {
  const bits = decimal && DECIMAL_DIGITS_MAX.find(([, digits]) => decimal.precision <= digits)?.[0];
  return decimal && bits && { ...decimal, bits };
}

function dataTypeOf(column: OutputColumn): DataType {
  const { type, isBase64 } = column;
  const decimal = decimalOf(column);
  if (decimal) return flechette().decimal(decimal.precision, decimal.scale, decimal.bits);
  return flechette()[isBase64 ? 'binary' : type === 'string' ? 'utf8' : type === 'boolean' ? 'bool' : type]();
}

function fieldOf(column: OutputColumn): Field {
  const { path, isList, unit, ucd } = column;
  const { field, list } = flechette();
  const metadata = Object.entries({ unit, ucd }).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return field(path, isList ? list(field('item', dataTypeOf(column))) : dataTypeOf(column), true, new Map(metadata));
}

function bitmap(length: number, isSet: (index: number) => boolean): [bits: Uint8Array, unset: number] {
  const bits = new Uint8Array((length + 7) >> 3);
  let unset = 0;
  for (let i = 0; i < length; i++) {
    if (isSet(i)) bits[i >> 3] |= 1 << (i & 7);
    else unset++;
  }
  return [bits, unset];
}

function decoded(texts: Texts): Buffers {
  const out = new ByteWriter(texts.bytes.length);
  const offsets = texts.offsets.map((_, i) => {
    if (i > 0) out.append(Buffer.from(textAt(texts, i - 1), 'base64'));
    return out.length;
  });
  return { offsets, values: out.view() };
}

function contentOf(texts: Texts, column: OutputColumn): Buffers {
  const { type, isBase64 } = column;
  const { bytes, offsets } = texts;
  const decimal = decimalOf(column);
  if (decimal) return { values: decimalWords(texts, decimal, decimal.bits / 64) };
  if (isBase64) return decoded(texts);
  if (type === 'string') return { offsets, values: bytes };
  return {
    values: type === 'boolean' ? bitmap(offsets.length - 1, (i) => isTrue(texts, i))[0] : numbersOf(texts, type),
  };
}

function flatArray(texts: Texts, column: OutputColumn): ArrowArray<unknown> {
  const { offsets } = texts;
  const [validity, nullCount] = bitmap(offsets.length - 1, (i) => offsets[i + 1] > offsets[i]);
  return arrowArray(dataTypeOf(column), offsets.length - 1, { validity, nullCount, ...contentOf(texts, column) });
}

function listArray(values: ColumnValues, column: OutputColumn, { type }: Field): ArrowArray<unknown> {
  const { starts, emptyLists } = values;
  const [validity, nullCount] = bitmap(
    starts.length - 1,
    (row) => starts[row + 1] > starts[row] || emptyLists.has(row),
  );
  const children = [flatArray(values, column)];
  return arrowArray(type, starts.length - 1, { validity, nullCount, offsets: starts, children });
}

/** The library only writes whole streams, so each record batch is cut out of one. */
function encoder({ columns }: OutputTable): TableEncoder {
  const fields = columns.map(fieldOf);
  const empty = arrowStream(fields);
  const header = empty.subarray(0, -END_MARK_BYTES);
  return {
    header,
    rows(chunk) {
      const arrays = columns.map((column, i) => {
        const values = valuesOf(chunk, column.path);
        return column.isList ? listArray(values, column, fields[i]) : flatArray(scalarsOf(values), column);
      });
      return [arrowStream(fields, arrays).subarray(header.length, -END_MARK_BYTES)];
    },
    end: () => [empty.subarray(header.length)],
  };
}

export const ARROW_FORMAT: TableFormat = { name: 'Arrow', storage: () => 'plain', encoder };
