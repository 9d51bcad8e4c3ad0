import { isContinuation, paddedToBlocks, type FitsHeader } from './fits-header.js';
import { tableHeaders } from './table-headers.js';

const COLUMN_CARD = /^(?:T(?:TYPE|FORM|BCOL|UNIT|B?UCD|SCAL|ZERO|NULL|DIM)|RADE|EQUI)\d/i;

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
