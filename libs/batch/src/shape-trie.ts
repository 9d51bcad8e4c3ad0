import { Shape, type Label, type LabelTree, type Outline } from './shape.js';
import type { ValueType } from './values.js';

/** The trie only saves work, so past this size it starts afresh. */
const TRIE_WEIGHT_MAX = 100_000;

/** A label prepared for building shapes. Tokens with equal keys lead to the same shapes. */
export class Token {
  constructor(
    readonly label: Label,
    readonly key: string = JSON.stringify(label),
  ) {}
}

export const TEXT_TOKENS = Object.fromEntries(
  (['untyped', 'quoted', 'string', 'number', 'boolean'] as const).map((type) => [
    type,
    new Token({ kind: 'text', name: '', type }),
  ]),
) as Record<ValueType, Token>;

/** An element's token opens it, `close` closes it, and a shape stands for a copy of that whole node. */
export type BuildEvent = Token | Shape | 'close';

/** A node in the trie of build events. Items that are built by the same events get the same shape object. */
export class TrieNode {
  static #root: TrieNode | undefined;
  static #weight = 0;

  #lastEvent: BuildEvent | undefined;
  #lastNext: TrieNode = this;
  #next: Map<string | Shape, TrieNode> | undefined;
  #shape: Shape | undefined;

  private constructor(
    private readonly parent?: TrieNode,
    private readonly event?: BuildEvent,
  ) {}

  static root(): TrieNode {
    if (!TrieNode.#root || TrieNode.#weight > TRIE_WEIGHT_MAX) {
      TrieNode.#root = new TrieNode();
      TrieNode.#weight = 0;
    }
    return TrieNode.#root;
  }

  follow(event: BuildEvent): TrieNode {
    return event === this.#lastEvent ? this.#lastNext : this.#lookUp(event);
  }

  #lookUp(event: BuildEvent): TrieNode {
    const keyOf = (of: BuildEvent): string | Shape => (of instanceof Token ? of.key : of);
    const key = keyOf(event);
    let next = this.#lastEvent !== undefined && keyOf(this.#lastEvent) === key ? this.#lastNext : this.#next?.get(key);
    if (next === undefined) {
      next = new TrieNode(this, event);
      TrieNode.#weight++;
    }
    // Most nodes have one successor, and need no map.
    if (this.#lastEvent !== undefined && next !== this.#lastNext) {
      (this.#next ??= new Map()).set(keyOf(this.#lastEvent), this.#lastNext);
    }
    this.#lastEvent = event;
    this.#lastNext = next;
    return next;
  }

  shape(): Shape {
    return this.#shape ?? this.#buildShape();
  }

  #buildShape(): Shape {
    // The events are read backwards, so `close` starts a list of children and the element's token ends it.
    const open: LabelTree[][] = [[]];
    for (let { event, parent } = this as TrieNode; event !== undefined && parent; { event, parent } = parent) {
      if (event === 'close') open.push([]);
      else if (event instanceof Shape) open[open.length - 1].push(event.tree());
      else {
        const children = event.label.kind === 'element' ? (open.pop() as LabelTree[]).reverse() : [];
        open[open.length - 1].push({ label: event.label, children });
      }
    }
    const counters = { cells: 0, nodes: 0 };
    this.#shape = new Shape(open[0][0], undefined, counters);
    TrieNode.#weight += counters.nodes;
    return this.#shape;
  }
}

/** The shared shape for an outline, so that what was worked out for it in one batch serves the next. */
export function shapeOf(outline: Outline): Shape {
  const walk = (from: TrieNode, { children = [], ...label }: Outline): TrieNode => {
    const inside = children.reduce(walk, from.follow(new Token(label)));
    return label.kind === 'element' ? inside.follow('close') : inside;
  };
  return walk(TrieNode.root(), outline).shape();
}
