import type { CoordinateSystem } from '#batch';
import type { InputPage } from '../../reading/page.js';
import type { ReadOptions } from '../../reading/read-options.js';
import type { Line } from './lines.js';

export type FixedType = 'string' | 'int64' | 'float64';

/** A column that a header declares by its position in the line. */
export interface FixedColumn {
  readonly name: string;
  /** The column's type. Where the header gives none, the first rows decide. */
  readonly declared?: FixedType;
  readonly unit?: string;
  readonly coordinateSystem?: CoordinateSystem;
  /** The text that stands for a missing value. */
  readonly blank?: string;
  /** The column's range in characters, counted from 0. The end is exclusive. */
  readonly start: number;
  readonly end: number;
}

/** What a header says about the lines under it. */
export interface FixedTable {
  readonly columns: readonly FixedColumn[];
  readonly dataStart: number;
  /** Whether the line is no row. It throws for a line that is neither a row nor harmless. */
  skips(page: InputPage, line: Line): boolean;
  /** Returns the position of a character outside the columns that shows the row to be misaligned, if it has one. */
  findStray(row: string): number | undefined;
}

/** Parses the header at the start of a page. It returns undefined if the page ends before the header does. */
export type HeaderReader = (page: InputPage, options: ReadOptions) => FixedTable | undefined;
