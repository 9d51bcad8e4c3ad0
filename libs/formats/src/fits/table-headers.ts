import { headerBytes, valueCard } from './fits-header.js';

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
  const primary = { SIMPLE: 'T', BITPIX: 8, NAXIS: 0, EXTEND: 'T' } as const;
  const table = {
    BITPIX: 8,
    NAXIS: 2,
    NAXIS1: rowBytes,
    NAXIS2: rowCount,
    PCOUNT: heapBytes,
    GCOUNT: 1,
    TFIELDS: columnCount,
  };
  const [first, second] = [primary, table].map((values) =>
    Object.entries<number | 'T'>(values).map(([keyword, value]) => valueCard(keyword, value)),
  );
  return Buffer.concat([headerBytes(first), headerBytes([`XTENSION= '${kind.padEnd(8)}'`, ...second, ...cards])]);
}
