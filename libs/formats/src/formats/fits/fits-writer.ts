import { MEGABYTE } from '../../limits.js';
import type { Chunk } from '../../table/chunk.js';
import type { OutputTable, TableEncoder, TableFormat } from '../../table/table-writer.js';
import { distinctNames, Escaper } from '../../table/text.js';
import { OutputError } from '../../writing/writer.js';
import { FitsColumnWriter, FORMS } from './fits-column-writer.js';
import { FITS_COLUMNS_MAX, paddedToBlocks, TEXT_CHARACTERS_MAX, textCards, valueCards } from './fits-header.js';
import { systemCards, tableSystemCards } from './fits-systems.js';
import { tableHeaders } from './table-file.js';

const PIECE_BYTES = 4 * MEGABYTE;
const HEAP_BYTES_MAX = 2 ** 31 - 1;
const NOT_PRINTABLE = /[^ -~]/gu;

/** astropy warns of a name that starts with anything but a letter, a digit or an underscore. */
function allowedName(path: string, suffix: string): string {
  const name = path.trim().replace(/^\W|[^ -~]|'/gu, '_') || '_';
  return name.slice(0, TEXT_CHARACTERS_MAX - suffix.length).trimEnd() + suffix;
}

function columnCards(
  { column, form, tform }: FitsColumnWriter,
  number: number,
  name: string,
  escaper: Escaper,
): string[] {
  const { path, unit, ucd, blank, coordinateSystem } = column;
  const texts = { TUNIT: unit, TUCD: ucd, TCOMM: name === path ? undefined : path };
  return [
    ...textCards(`TTYPE${number}`, name),
    ...textCards(`TFORM${number}`, tform),
    ...valueCards({ [`TZERO${number}`]: form.zero, [`TNULL${number}`]: blank }),
    ...Object.entries(texts).flatMap(([keyword, text]) =>
      text ? textCards(`${keyword}${number}`, escaper.escape(text, column)) : [],
    ),
    ...(coordinateSystem ? systemCards(coordinateSystem, number) : []),
  ];
}

/** Writes one binary table. Its header needs the number of rows and the columns' widths, so it is never live. */
class FitsEncoder implements TableEncoder {
  readonly header: Buffer;
  readonly #columns: readonly FitsColumnWriter[];
  readonly #rowBytes: number;
  readonly #dataBytes: number;
  #heapOffset = 0;

  constructor(private readonly table: OutputTable) {
    const escaper = new Escaper('FITS', NOT_PRINTABLE, table.warn);
    const columns = (this.#columns = table.columns.map((column) => new FitsColumnWriter(column, escaper)));
    let rowCount = 0;
    for (const chunk of table.chunks) {
      rowCount += chunk.rows;
      for (const column of columns) column.measure(chunk);
    }
    const heapBytes = columns.reduce((sum, column) => sum + column.heapBytes, 0);
    if (heapBytes > HEAP_BYTES_MAX)
      throw new OutputError('Lists of varying length can take at most 2 GB in FITS. Use the format arrow or votable.');
    this.#rowBytes = columns.reduce((sum, { width }) => sum + width, 0);
    this.#dataBytes = rowCount * this.#rowBytes + heapBytes;
    const names = this.#names();
    this.header = tableHeaders({ rowBytes: this.#rowBytes, rowCount, heapBytes, columnCount: columns.length }, [
      ...columns.flatMap((column, i) => columnCards(column, i + 1, names[i], escaper)),
      ...tableSystemCards(table.columns.map((column, i) => ({ ...column, name: names[i] }))),
      ...textCards('EXTNAME', 'RESULTS'),
    ]);
  }

  *rows(chunk: Chunk): Generator<Buffer> {
    const cells = this.#columns.map((column) => {
      const [put, heapBytes] = column.cells(chunk, this.#heapOffset);
      this.#heapOffset += heapBytes;
      return { put, width: column.width };
    });
    const step = Math.ceil(PIECE_BYTES / this.#rowBytes);
    for (let first = 0; first < chunk.rows; first += step) {
      const count = Math.min(step, chunk.rows - first);
      const out = Buffer.alloc(count * this.#rowBytes);
      let offset = 0;
      for (const { put, width } of cells) {
        put(first, count, out, offset, this.#rowBytes);
        offset += width;
      }
      yield out;
    }
  }

  *end(): Generator<Buffer> {
    const inHeap = this.#columns.filter(({ isInHeap }) => isInHeap);
    for (const chunk of inHeap.length > 0 ? this.table.chunks : [])
      for (const column of inHeap) yield column.heapOf(chunk);
    yield Buffer.alloc(paddedToBlocks(this.#dataBytes) - this.#dataBytes);
  }

  /** Returns names that FITS allows, and that differ in more than their letter case. */
  #names(): string[] {
    const { columns, warn } = this.table;
    const names = distinctNames(columns, allowedName, (name) => name.toUpperCase());
    const changes = columns.flatMap(({ path }, i) => (names[i] === path ? [] : `"${path}" is "${names[i]}"`));
    if (changes.length > 0) warn(`FITS restricts the names of columns, so ${changes.join(', ')}.`);
    return names;
  }
}

/** `storage` avoids what astropy can't apply: TNULL beside TZERO or to lists in the heap, and TZERO to lists. */
export const FITS_FORMAT: TableFormat = {
  name: 'FITS',
  columnsMax: FITS_COLUMNS_MAX,
  storage(type, { isList, fixedLength, hasMissing }) {
    const form = FORMS[type];
    if (!form || (form.zero && (isList || hasMissing))) return undefined;
    if (!hasMissing) return 'plain';
    return isList && !fixedLength ? undefined : 'blanked';
  },
  encoder: (table) => new FitsEncoder(table),
};
