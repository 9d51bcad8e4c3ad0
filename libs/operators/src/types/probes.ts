import { ANY_NUMBER, toAtomic, type Cells, type Node, type Shape } from '#batch';
import { oncePerObject } from '#common';
import type { Catalog } from '../datasets/catalog.js';
import { groupBy } from '../core/group-by.js';
import { merged, infoOf, type TypeInfo } from './type-info.js';

/** How many of a catalogue's rows decide the types of the columns that declare none. */
const CATALOG_ROWS_PROBED = 10_000;
/** Text such as 007 is a name, not a number. */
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

function typeOfColumn(rows: readonly Node[], leaf: Shape): string | undefined {
  const filled = rows.filter(({ cells, base }) => toAtomic(cells.text(base, leaf.firstCell), leaf.type) !== undefined);
  const types = new Set(filled.map(({ cells, base }) => typeOfCell(cells, base, leaf)));
  if (types.size === 0 || types.has(undefined)) return undefined;
  return types.has('int64') ? 'int64' : ANY_NUMBER;
}

/** The type of any row of a catalogue. */
export const infoOfCatalog = oncePerObject((catalog: Catalog): TypeInfo => {
  const rows = Array.from({ length: Math.min(catalog.length, CATALOG_ROWS_PROBED) }, (_, index) => {
    const { batch, row } = catalog.find(index);
    return batch.node(row);
  });
  const infos = [...groupBy(rows, ({ shape }) => shape)].map(([shape, own]) =>
    infoOf({ shape, probe: oncePerObject((leaf) => typeOfColumn(own, leaf)), isStored: true }),
  );
  return merged(infos);
});
