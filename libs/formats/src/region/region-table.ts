import { Readable } from 'node:stream';
import type { Batch } from '#batch';
import type { ProbabilityMap } from '#sky';
import type { FitsHeader } from '../formats/fits/fits-header.js';
import { readInput } from '../input/read-input.js';
import { MEGABYTE } from '../limits.js';
import { RegionError } from './region-error.js';

/** A map may have been cut down to its likely part. Any other sum means that its values are something else. */
const PROBABILITY_SUM = { least: 0.9, most: 1.01 };

/** The table of a region's FITS file. */
export class RegionTable {
  /** The columns' names, in capitals. */
  readonly names: readonly string[];

  /** The file may be gzipped. */
  constructor(
    private readonly source: string,
    private readonly file: Buffer,
    readonly header: FitsHeader,
  ) {
    this.names = header.columnNames.map((name, i) => (name ?? `column${i + 1}`).toUpperCase());
  }

  /** Returns a keyword's value in capitals. */
  keyword(name: string): string | undefined {
    return this.header.text(name)?.toUpperCase();
  }

  /** Yields the rows in batches. They are refused if they take more than `bytesMax` once they are unzipped. */
  async *batches(bytesMax: number): AsyncGenerator<Batch> {
    const { source, file, header } = this;
    if (header.dataBytes > bytesMax) throw new RegionError(`its table can take at most ${bytesMax / MEGABYTE} MB.`);
    let rowsLeft = header.count('NAXIS2');
    for await (const { batch } of readInput({ source, chunks: Readable.from([file]), options: { format: 'fits' } })) {
      yield batch;
      // What follows the table is not unzipped, since nothing bounds it.
      if ((rowsLeft -= batch.length) <= 0) return;
    }
  }
}

/** Returns the cells that a row has in the column with this name in capitals. An array has several. */
export function cellsOf(batch: Batch, row: number, name: string): number[] {
  return batch
    .shape(row)
    .children.filter(({ label, leaf }) => leaf && label.name.toUpperCase() === name)
    .map(({ firstCell }) => firstCell);
}

export function requireProbabilities(map: ProbabilityMap, advice: string): ProbabilityMap {
  if (map.total >= PROBABILITY_SUM.least && map.total <= PROBABILITY_SUM.most) return map;
  throw new RegionError(`its probabilities add up to ${map.total.toPrecision(3)}. ${advice}`);
}
