import type { Cells } from './cells.js';
import { declarationOf, isFloat32 } from './declaration.js';
import { float32 } from './float32.js';
import type { Shape } from './shape.js';
import { isUntyped, textOf, toAtomic, type Atomic } from './values.js';

/** A handle on one node of one item, for expressions that a column can't answer. */
export class Node {
  constructor(
    readonly shape: Shape,
    readonly cells: Cells,
    readonly base: number,
  ) {}

  /** Another node of the same item. */
  at(shape: Shape): Node {
    return new Node(shape, this.cells, this.base);
  }

  /** The node's value, or undefined if it is missing. An element with children has their joined text. */
  value(): Atomic | undefined {
    const { leaf } = this.shape;
    if (!leaf) return toAtomic(this.#joinedText(this.shape), 'untyped');
    const number = leaf.type === 'number' ? this.cells.number(this.base, leaf.firstCell) : NaN;
    if (isFloat32(leaf)) return Number.isNaN(number) ? undefined : float32(number);
    // Only the text tells the sign of a zero, and all digits of a long.
    if (number !== 0 && Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
    const value = toAtomic(this.cells.text(this.base, leaf.firstCell), leaf.type);
    const { dates } = declarationOf(leaf);
    return dates && isUntyped(value) ? { ...value, dates } : value;
  }

  /** Whether there is nothing to the node: no value, no attribute and no child element. */
  isMissing(): boolean {
    return this.shape.children.every((child) => child.label.kind === 'text') && this.value() === undefined;
  }

  #joinedText(shape: Shape): string {
    if (shape.label.kind !== 'text') return shape.children.map((child) => this.#joinedText(child)).join('');
    return shape.type === 'number' ? textOf(this.at(shape).value()) : this.cells.text(this.base, shape.firstCell);
  }
}

/** A member of an XQuery sequence: a value or a node. */
export type Item = Atomic | Node;

export function atomize(item: Item): Atomic | undefined {
  return item instanceof Node ? item.value() : item;
}

export function isPresent(item: Item): boolean {
  return !(item instanceof Node && item.isMissing());
}
