import { ANY_NUMBER, toAtomic, type Cells, type Shape } from '#batch';
import type { Catalog } from '../datasets/catalog.js';
import { merged, pieceOf, type Original, type Piece } from './piece.js';

/** The rows of a catalogue that decide the types of the columns that declare none. */
const CATALOG_ROWS_PROBED = 10_000;
/** Names such as 007. */
const LEADING_ZEROS = /^\s*[+-]?0\d+\s*$/;

/** The column type that suits a cell without a declared type. Undefined unless it is a number. */
export function typeOfCell(cells: Cells, base: number, { firstCell, type }: Shape): string | undefined {
  const number = cells.number(base, firstCell);
  if (Number.isNaN(number)) return undefined;
  if (!Number.isInteger(number)) return ANY_NUMBER;
  if (Number.isSafeInteger(number) && type !== 'untyped') return ANY_NUMBER;
  const text = cells.text(base, firstCell);
  if (LEADING_ZEROS.test(text)) return undefined;
  return Number.isSafeInteger(number) || /[.e]/i.test(text) ? ANY_NUMBER : 'int64';
}

/** The cells of a catalogue's rows of one shape. */
type Rows = { readonly cells: Cells; readonly base: number }[];

function typeOfColumn(rows: Rows, leaf: Shape): string | undefined {
  const filled = rows.filter(({ cells, base }) => toAtomic(cells.text(base, leaf.firstCell), leaf.type) !== undefined);
  const types = new Set(filled.map(({ cells, base }) => typeOfCell(cells, base, leaf)));
  if (types.size === 0 || types.has(undefined)) return undefined;
  return types.has('int64') ? 'int64' : ANY_NUMBER;
}

function originalOf(shape: Shape, rows: Rows): Original {
  const types = new Map<Shape, string | undefined>();
  const probe = (leaf: Shape): string | undefined => {
    if (!types.has(leaf)) types.set(leaf, typeOfColumn(rows, leaf));
    return types.get(leaf);
  };
  return { shape, probe, isStored: true };
}

const piecesOfCatalogs = new WeakMap<Catalog, Piece>();

/** The piece that stands for any row of a catalogue. */
export function pieceOfCatalog(catalog: Catalog): Piece {
  const known = piecesOfCatalogs.get(catalog);
  if (known) return known;
  const rowsByShape = new Map<Shape, Rows>();
  for (let index = 0; index < Math.min(catalog.length, CATALOG_ROWS_PROBED); index++) {
    const { batch, row } = catalog.find(index);
    const rows = rowsByShape.get(batch.shape(row)) ?? [];
    rows.push({ cells: batch.cells, base: batch.bases[row] });
    rowsByShape.set(batch.shape(row), rows);
  }
  const piece = merged([...rowsByShape].map(([shape, rows]) => pieceOf(originalOf(shape, rows))));
  piecesOfCatalogs.set(catalog, piece);
  return piece;
}
