import { headerBytes, paddedToBlocks, valueCard, type FitsHeader } from './fits-header.js';

const PRIMARY = headerBytes([
  valueCard('SIMPLE', 'T'),
  valueCard('BITPIX', 8),
  valueCard('NAXIS', 0),
  valueCard('EXTEND', 'T'),
]);
const COLUMN_CARD = /^T(?:TYPE|FORM|BCOL|UNIT|B?UCD|SCAL|ZERO|NULL|DIM)\d/i;

/** A FITS file with some rows of the table that has this header. */
export function frameRows(header: FitsHeader, rows: readonly Buffer[], heap: readonly Buffer[] = []): Buffer {
  const isAscii = header.text('XTENSION') === 'TABLE';
  const sizes = {
    BITPIX: 8,
    NAXIS: 2,
    NAXIS1: header.count('NAXIS1'),
    NAXIS2: rows.length,
    PCOUNT: heap.reduce((sum, array) => sum + array.length, 0),
    GCOUNT: 1,
    TFIELDS: header.count('TFIELDS'),
  };
  const cards = [
    `XTENSION= '${isAscii ? 'TABLE   ' : 'BINTABLE'}'`,
    ...Object.entries(sizes).map(([keyword, value]) => valueCard(keyword, value)),
    ...header.cards.filter((card) => COLUMN_CARD.test(card)),
  ];
  const dataBytes = sizes.NAXIS1 * sizes.NAXIS2 + sizes.PCOUNT;
  const padding = Buffer.alloc(paddedToBlocks(dataBytes) - dataBytes, isAscii ? ' ' : 0);
  return Buffer.concat([PRIMARY, headerBytes(cards), ...rows, ...heap, padding]);
}
