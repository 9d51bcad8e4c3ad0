import {
  declarationOf,
  parseNumeric,
  RowList,
  shapeOf,
  TEXT_TOKENS,
  type Batch,
  type ByteWriter,
  type Cells,
  type Numeric,
  type Outline,
  type Shape,
} from '#batch';
import { oncePerObject } from '#common';
import type { Sentinel } from '../reading/read-options.js';

/** Recognizes the values that stand for a missing one, such as -999. */
class Sentinels {
  readonly #numbers: Numeric[] = [];
  readonly #texts = new Set<string>();

  constructor(values: readonly Sentinel[]) {
    for (const value of values) {
      const number = typeof value === 'number' ? value : parseNumeric(value);
      if (number === undefined) this.#texts.add(String(value).trim());
      else this.#numbers.push(number);
    }
  }

  /** Whether the cell of this attribute or text node holds a sentinel. */
  match(leaf: Shape, cells: Cells, base: number, value = cells.number(base, leaf.firstCell)): boolean {
    const { declared } = declarationOf(leaf);
    if (Number.isNaN(value))
      return this.#texts.size > 0 && declared !== 'bytes' && this.#texts.has(cells.text(base, leaf.firstCell).trim());
    for (const number of this.#numbers) {
      const rounded = Number(number);
      if (declared === 'float32' && Number.isFinite(value) && Math.fround(rounded) === value) return true;
      if (rounded !== value) continue;
      const exact = typeof number === 'bigint' ? parseNumeric(cells.text(base, leaf.firstCell)) : undefined;
      if (typeof exact !== 'bigint' || exact === number) return true;
    }
    return false;
  }
}

function leavesBelow(node: Shape): Shape[] {
  return node.label.kind === 'element' ? node.children.flatMap(leavesBelow) : [node];
}

/** Returns the attribute or text node of each of an item's cells. */
const leavesByCell = oncePerObject(leavesBelow);

/** A view of a batch's cells in which sentinels are missing values. Its bases are row numbers. */
class MaskedCells implements Cells {
  readonly #leaves: readonly (readonly Shape[])[];

  constructor(
    private readonly batch: Batch,
    private readonly sentinels: Sentinels,
  ) {
    this.#leaves = batch.shapes.map(leavesByCell);
  }

  isMasked(row: number, cell: number, value?: number): boolean {
    const { cells, bases, shapeIds } = this.batch;
    return this.sentinels.match(this.#leaves[shapeIds[row]][cell], cells, bases[row], value);
  }

  number(row: number, cell: number): number {
    const value = this.batch.cells.number(this.batch.bases[row], cell);
    return Number.isNaN(value) || this.isMasked(row, cell, value) ? NaN : value;
  }

  text(row: number, cell: number): string {
    return this.isMasked(row, cell) ? '' : this.batch.cells.text(this.batch.bases[row], cell);
  }

  copy(row: number, cell: number, out: ByteWriter): void {
    if (!this.isMasked(row, cell)) this.batch.cells.copy(this.batch.bases[row], cell, out);
  }
}

/** Returns the node's outline with these JSON strings turned into nulls, which would otherwise be written as "". */
function withNulls(node: Shape, cells: ReadonlySet<number>): Outline {
  if (node.label.placeholder) return node.outline();
  if (node.label.kind !== 'element') return cells.has(node.firstCell) ? TEXT_TOKENS.number.label : node.label;
  return { ...node.label, children: node.withPlaceholders.map((child) => withNulls(child, cells)) };
}

/** Returns the same items, with the sentinels turned into missing values. */
export function maskSentinels(batch: Batch, missing: readonly Sentinel[]): Batch {
  const cells = new MaskedCells(batch, new Sentinels(missing));
  const rows = new RowList(batch.length);
  const quotedCells = batch.shapes.map((shape) =>
    leavesByCell(shape).flatMap(({ type, firstCell }) => (type === 'quoted' ? [firstCell] : [])),
  );
  const reshaped = new Map<string, Shape>();
  for (let row = 0; row < batch.length; row++) {
    const id = batch.shapeIds[row];
    const masked = quotedCells[id].filter((cell) => cells.isMasked(row, cell));
    let shape = batch.shapes[id];
    if (masked.length > 0) {
      const key = `${id} ${masked.join()}`;
      reshaped.set(key, (shape = reshaped.get(key) ?? shapeOf(withNulls(shape, new Set(masked)))));
    }
    rows.add(shape, row);
  }
  return rows.toBatch(cells, batch.locate);
}
