import { isAscii, isUtf8 } from 'node:buffer';
import { formatNumeric, type Field } from '#batch';
import { INPUT_LIMITS, isTooDense, ITEM_SIZE, TOO_DENSE } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';
import type { Scaling } from '../../table/binary-values.js';
import { schemaOfColumns, type DataType } from '../../table/table-column.js';
import { paddingStart, RowError, TextColumn, TextRows } from '../../table/text-rows.js';
import { readDeclaration, readScaling } from './fits-column.js';
import { FitsError, type FitsHeader } from './fits-header.js';
import { notUtf8, type FitsText } from './fits-text.js';
import { frameRows } from './table-file.js';

const INT32_DIGITS = 9;
/** Fortran marks an exponent with E, with D, or with its sign alone. */
const FORTRAN_REAL = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:(?:[ED]|(?=[+-]))([+-]?\d+))?$/i;

function declaredType(code: string, width: number, { scale, zero, wholeZero }: Scaling): DataType {
  if (code === 'A') return 'string';
  if (code !== 'I' || scale !== 1 || wholeZero === undefined) return 'float64';
  return width <= INT32_DIGITS && zero === 0 ? 'int32' : 'int64';
}

/** A column of an ASCII table. */
class AsciiField {
  readonly column: TextColumn;
  readonly #offset: number;
  readonly #width: number;
  /** The number of implied digits after the decimal point, for a number that is written without a point. */
  readonly #decimals: number;
  readonly #scaling: Scaling | undefined;
  readonly #blank: string | undefined;

  constructor(
    header: FitsHeader,
    number: number,
    private readonly text: FitsText,
  ) {
    const form = header.text(`TFORM${number}`) ?? '';
    const [, code, width, decimals = '0'] = /^([AIFED])(\d+)(?:\.(\d+))?$/.exec(form.toUpperCase()) ?? [];
    if (code === undefined)
      throw new FitsError(`TFORM${number} is "${form}", which is no column type of an ASCII table.`);
    this.#offset = header.count(`TBCOL${number}`) - 1;
    this.#width = Number(width);
    if (this.#offset < 0 || this.#offset + this.#width > header.count('NAXIS1'))
      throw new FitsError(`TBCOL${number} and TFORM${number} put the column outside the row that NAXIS1 gives.`);
    const scaling = readScaling(header, number);
    this.#decimals = 'FED'.includes(code) ? Number(decimals) : 0;
    this.#scaling = code === 'A' || (scaling.scale === 1 && scaling.zero === 0) ? undefined : scaling;
    this.#blank = header.text(`TNULL${number}`);
    this.column = new TextColumn({
      ...readDeclaration(header, number),
      declared: declaredType(code, this.#width, scaling),
    });
  }

  add(rows: TextRows, rowStart: number, isPageAscii: boolean, row: number): void {
    const { bytes } = rows.page;
    const { column } = this;
    const fieldStart = rowStart + this.#offset;
    const end = paddingStart(bytes, fieldStart, fieldStart + this.#width);
    let start = fieldStart;
    while (start < end && bytes[start] === 0x20) start++;
    if (start === end || (end - start === this.#blank?.length && bytes.toString('latin1', start, end) === this.#blank))
      return rows.addRange(column, end, end);
    // Text that may not be ASCII is decoded, because a cell that stays in the page must be UTF-8.
    if (column.type === 'string' && !isPageAscii) {
      if (this.text.needsCheck && !isUtf8(bytes.subarray(fieldStart, end))) throw notUtf8(column.name, row);
      return rows.addTexts(column, [this.text.decode(bytes, fieldStart, end)]);
    }
    if (column.type === 'string') return rows.addRange(column, fieldStart, end);
    const point = end - this.#decimals - 1;
    const isAsWritten = this.#decimals === 0 || (point >= start && bytes[point] === 0x2e);
    if (!this.#scaling && isAsWritten && column.isPlain(bytes, start, end)) return rows.addRange(column, start, end);
    rows.addTexts(column, [this.#valueOf(bytes.toString('latin1', start, end))]);
  }

  /** Applies the Fortran format and the scaling to a number. Other text stays as it is, for the column to judge. */
  #valueOf(text: string): string {
    const { scale = 1, zero = 0, wholeZero = 0n } = this.#scaling ?? {};
    if (this.column.floatBits === 0) return /^[+-]?\d{1,40}$/.test(text) ? String(BigInt(text) + wholeZero) : text;
    const [, digits, exponent = '0'] = FORTRAN_REAL.exec(text) ?? [];
    if (digits === undefined) return text;
    const stored = Number(`${digits}e${Number(exponent) - (digits.includes('.') ? 0 : this.#decimals)}`);
    return formatNumeric(stored * scale + zero);
  }
}

/** Reads the rows of an ASCII table. */
export class AsciiTable {
  readonly rowCount: number;
  rowsRead = 0;
  readonly schema: readonly Field[];
  readonly #fields: AsciiField[] = [];
  readonly #rowBytes: number;

  constructor(
    private readonly header: FitsHeader,
    text: FitsText,
  ) {
    this.rowCount = header.count('NAXIS2');
    this.#rowBytes = header.count('NAXIS1');
    for (let number = 1; number <= header.count('TFIELDS'); number++)
      this.#fields.push(new AsciiField(header, number, text));
    if (this.rowCount > 0 && this.#fields.length * this.#rowBytes === 0)
      throw new FitsError('the table has rows, but no columns.');
    if (isTooDense(this.#fields.length, this.#rowBytes)) throw new FitsError(`a row ${TOO_DENSE}.`);
    if (this.#rowBytes > INPUT_LIMITS.itemBytes) throw new FitsError(`a row can take at most ${ITEM_SIZE}.`);
    this.schema = schemaOfColumns(this.#fields.map(({ column }) => column));
  }

  /** Adds the whole rows from `at` on to the page, and returns where they end. */
  read(page: InputPage, at: number, source: string): number {
    const first = this.rowsRead;
    const rows = new TextRows(page);
    const isPageAscii = isAscii(page.bytes.subarray(at));
    try {
      for (; this.rowsRead < this.rowCount && at + this.#rowBytes <= page.end; this.rowsRead++) {
        rows.startRow();
        for (const field of this.#fields) field.add(rows, at, isPageAscii, this.rowsRead);
        rows.endRow(at, (at += this.#rowBytes));
      }
      return at;
    } catch (error) {
      throw error instanceof RowError ? new FitsError(`in row ${this.rowsRead + 1}, ${error.message}`) : error;
    } finally {
      rows.finish((row) => `${source}, row ${first + row + 1}`);
    }
  }

  frame(rows: readonly Buffer[]): Buffer {
    return frameRows(this.header, rows);
  }
}
