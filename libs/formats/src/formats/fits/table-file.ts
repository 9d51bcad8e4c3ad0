import { headerBytes, isContinuation, paddedToBlocks, valueCards, type FitsHeader } from './fits-header.js';

const COLUMN_CARD = /^(?:T(?:TYPE|FORM|BCOL|UNIT|B?UCD|SCAL|ZERO|NULL|DIM)|RADE|EQUI)\d/i;

interface Sizes {
  readonly rowBytes: number;
  readonly rowCount: number;
  readonly heapBytes: number;
  readonly columnCount: number;
}

/** Builds the two headers that come before the rows in a file of one table. */
export function tableHeaders(
  { rowBytes, rowCount, heapBytes, columnCount }: Sizes,
  cards: readonly string[],
  kind: 'BINTABLE' | 'TABLE' = 'BINTABLE',
): Buffer {
  const primary = { SIMPLE: 'T', BITPIX: 8, NAXIS: 0, EXTEND: 'T' };
  const table = {
    BITPIX: 8,
    NAXIS: 2,
    NAXIS1: rowBytes,
    NAXIS2: rowCount,
    PCOUNT: heapBytes,
    GCOUNT: 1,
    TFIELDS: columnCount,
  };
  const extension = [`XTENSION= '${kind.padEnd(8)}'`, ...valueCards(table), ...cards];
  return Buffer.concat([headerBytes(valueCards(primary)), headerBytes(extension)]);
}

function columnCards({ cards }: FitsHeader): string[] {
  let isKept = false;
  return cards.filter((card) => (isContinuation(card) ? isKept : (isKept = COLUMN_CARD.test(card))));
}

/** Builds a FITS file with some rows of the table that has this header. */
export function frameRows(header: FitsHeader, rows: readonly Buffer[], heap: readonly Buffer[] = []): Buffer {
  const isAscii = header.text('XTENSION') === 'TABLE';
  const sizes = {
    rowBytes: header.count('NAXIS1'),
    rowCount: rows.length,
    heapBytes: heap.reduce((sum, array) => sum + array.length, 0),
    columnCount: header.count('TFIELDS'),
  };
  const cards = columnCards(header);
  const dataBytes = sizes.rowBytes * sizes.rowCount + sizes.heapBytes;
  const padding = Buffer.alloc(paddedToBlocks(dataBytes) - dataBytes, isAscii ? ' ' : 0);
  return Buffer.concat([tableHeaders(sizes, cards, isAscii ? 'TABLE' : 'BINTABLE'), ...rows, ...heap, padding]);
}
