import { RowList, type Batch, type Locate } from './batch.js';
import { ByteWriter } from './byte-writer.js';
import { TextCells, type Cells } from './cells.js';
import { IntList } from './int-list.js';
import { TrieNode, type BuildEvent, type Token } from './shape-trie.js';
import type { Shape } from './shape.js';

/**
 * Builds a batch item by item, from nodes in document order. A reader passes in the bytes that it is reading, so
 * that values which need no decoding stay where they are.
 */
export class BatchBuilder {
  /** A start and an end for each cell. A reader that already knows an item's shape appends to this directly. */
  readonly ranges = new IntList();
  readonly #rows = new RowList();
  #trail = TrieNode.root();
  #base = 0;

  constructor(private readonly bytes = new ByteWriter()) {}

  get length(): number {
    return this.#rows.length;
  }

  open(element: Token): void {
    this.#record(element);
  }

  close(): void {
    this.#record('close');
  }

  /** Adds an attribute or text whose value is a range of the reader's bytes. */
  range(token: Token, start: number, end: number): void {
    this.#record(token);
    this.#addCell(start, end);
  }

  /** Adds an attribute or text with this value. */
  value(token: Token, text: string): void {
    this.#record(token);
    this.textCell(text);
  }

  /** Adds a placeholder for a node that the item lacks, and for the nodes that would be below it. */
  placeholder(shape: Shape): void {
    this.#record(shape);
  }

  /** Adds a cell without a node, for an item whose shape will be given to `endItem`. */
  textCell(text: string): void {
    const start = this.bytes.length;
    this.bytes.text(text);
    this.#addCell(start, this.bytes.length);
  }

  /** Adds a node of another batch with everything below it. `as` gives its cells another shape or token. */
  copy(shape: Shape, cells: Cells, base: number, as: Shape | Token = shape): void {
    this.#record(as);
    this.#copyCells(shape, cells, base);
  }

  /** Adds a whole row of another batch, and returns the shape that it has in this one. */
  copyItem(batch: Batch, row: number): Shape {
    const shape = batch.shape(row);
    if (shape.parent) this.#record(shape);
    this.#copyCells(shape, batch.cells, batch.bases[row]);
    return this.endItem(shape.parent ? undefined : shape);
  }

  #copyCells(shape: Shape, cells: Cells, base: number): void {
    const { bytes } = this;
    for (let cell = shape.firstCell; cell < shape.endCell; cell++) {
      const start = bytes.length;
      cells.copy(base, cell, bytes);
      this.#addCell(start, bytes.length);
    }
  }

  endItem(shape: Shape = this.#trail.shape()): Shape {
    this.#rows.add(shape, this.#base);
    this.#base = this.ranges.length;
    this.#trail = TrieNode.root();
    return shape;
  }

  /** Forgets what was added since the last item ended. */
  abandonItem(): void {
    this.ranges.length = this.#base;
    this.#trail = TrieNode.root();
  }

  toBatch(locate: Locate): Batch {
    return this.#rows.toBatch(new TextCells(this.bytes.bytes, this.ranges.values), locate);
  }

  #record(event: BuildEvent): void {
    this.#trail = this.#trail.follow(event);
  }

  #addCell(start: number, end: number): void {
    this.ranges.push(start);
    this.ranges.push(end);
  }
}
