import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export function fitsFixture(name: string): Buffer {
  return readFileSync(join(__dirname, '../../fixtures/fits', name));
}

function headerOf(cards: Record<string, string | number>): Buffer {
  const lines = Object.entries(cards).map(([keyword, value]) => `${keyword.padEnd(8)}= ${value}`);
  const text = [...lines, 'END'].map((line) => line.padEnd(80)).join('');
  return Buffer.from(text.padEnd(Math.ceil(text.length / 2880) * 2880));
}

/** A table of one column that astropy would refuse to write, or that is too large to keep as a fixture. */
export function handMadeFits(cards: Record<string, string | number>, data: Buffer = Buffer.alloc(0)): Buffer {
  const table = { XTENSION: "'BINTABLE'", BITPIX: 8, NAXIS: 2, NAXIS2: 1, TFIELDS: 1, ...cards };
  return Buffer.concat([headerOf({ SIMPLE: 'T', BITPIX: 8, NAXIS: 0 }), headerOf(table), data]);
}

/** Rows whose variable-length arrays are all the same stretch of the heap. */
export function fitsWithSharedArray(rows: number, heapBytes: number, elements = heapBytes): Buffer {
  const data = Buffer.alloc(8 * rows + heapBytes, 'x');
  for (let row = 0; row < rows; row++) data.writeBigUInt64BE(BigInt(elements) << 32n, 8 * row);
  return handMadeFits({ NAXIS1: 8, NAXIS2: rows, PCOUNT: heapBytes, TFORM1: "'PA'" }, data);
}
