import { ByteWriter, type Shape } from '#batch';
import { RUN_LIMITS } from '../limits.js';

const MEGABYTE = 2 ** 20;
const NODE_BYTES = 8;
/** The size of a node in a new shape. Results that look alike share their shape, so only the first pays this. */
const SHAPE_NODE_BYTES = 100;

/** Counts a node and all the nodes below it. */
export function nodesOf(shape: Shape): number {
  let last = shape;
  while (last.children.length > 0) last = last.children[last.children.length - 1];
  return last.order - shape.order + 1;
}

/** Estimates the memory of a batch of results while it is built, and throws before there is too much. */
export class ResultSize {
  /** The buffer that the batch's builder has to write its text to. */
  readonly text = new ByteWriter();
  readonly #shapes = new Set<Shape>();
  #finishedBytes = 0;
  #openNodes = 0;

  addNodes(count: number): void {
    this.#openNodes += count;
    this.#check();
  }

  /** Counts results that are not built here, but will be written out. */
  addBytes(count: number): void {
    this.#finishedBytes += count;
    this.#check();
  }

  #check(): void {
    const bytes = this.text.length + this.#finishedBytes + this.#openNodes * SHAPE_NODE_BYTES;
    if (bytes <= RUN_LIMITS.resultMegabytes * MEGABYTE) return;
    throw new Error(
      `the query makes more than ${RUN_LIMITS.resultMegabytes} MB of results at once; return less, or give its window a larger step`,
    );
  }

  endItem(shape: Shape): void {
    const isNew = !this.#shapes.has(shape);
    if (isNew) this.#shapes.add(shape);
    this.#finishedBytes += this.#openNodes * (isNew ? SHAPE_NODE_BYTES : NODE_BYTES);
    this.#openNodes = 0;
  }
}
