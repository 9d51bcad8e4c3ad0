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
  type Origin,
  type Outline,
  type Shape,
} from '#batch';
import type { Sentinel } from './read-options.js';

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

const leavesByShape = new WeakMap<Shape, readonly Shape[]>();

/** Returns the attribute or text node of each of an item's cells. */
function leavesByCell(item: Shape): readonly Shape[] {
  const below = (node: Shape): Shape[] => (node.label.kind === 'element' ? node.children.flatMap(below) : [node]);
  if (!leavesByShape.has(item)) leavesByShape.set(item, below(item));
  return leavesByShape.get(item) as readonly Shape[];
}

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

/** The packets keep their bytes, and their documents take the sentinels along. */
function originWith({ packets, indexes }: Origin, missing: readonly Sentinel[]): Origin {
  const document: Origin['packets']['document'] = (chosen) => {
    const { options, bytes } = packets.document(chosen);
    return { options: { ...options, missing }, bytes };
  };
  return { packets: { ...packets, document }, indexes };
}

/** Returns the same items, with the sentinels turned into missing values. */
export function maskSentinels(batch: Batch, missing: readonly Sentinel[] = []): Batch {
  if (missing.length === 0) return batch;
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
  return rows.toBatch(cells, batch.locate, batch.origin && originWith(batch.origin, missing));
}
