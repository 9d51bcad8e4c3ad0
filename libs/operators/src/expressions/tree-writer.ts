import {
  BatchBuilder,
  declarationIn,
  declarationOf,
  Node,
  TEXT_TOKENS,
  textOf,
  Token,
  typeOf,
  type Atomic,
  type Batch,
  type Cells,
  type Item,
  type Label,
  type Locate,
  type Shape,
  type ValueType,
} from '#batch';
import { VALUE_ELEMENT } from '#plan';
import { nodesOf, ResultSize } from '../core/result-size.js';
import type { RowScope } from './scope.js';

/** Makes tokens for a label, each with the type, unit and UCD of the node whose value it is to hold. */
export function declaringTokens(label: Label): (source?: Shape) => Token {
  const plain = new Token(label);
  const tokens = new WeakMap<Shape, Token>();
  return (source) => {
    if (!source) return plain;
    let token = tokens.get(source);
    if (!token) {
      const declaration = declarationIn(declarationOf(source));
      token = Object.values(declaration).some(Boolean) ? new Token({ ...label, ...declaration }) : plain;
      tokens.set(source, token);
    }
    return token;
  };
}

const valueToken = declaringTokens({ kind: 'element', name: VALUE_ELEMENT });

/** Builds nodes by XQuery's rules for content. Whatever is written outside any element becomes a row. */
export class TreeWriter {
  readonly #size = new ResultSize();
  readonly #builder = new BatchBuilder(this.#size.text);
  /** The attribute names of each open element. */
  readonly #attributes: (Set<string> | undefined)[] = [];
  #text: string | undefined;
  #textType: ValueType = 'untyped';
  #followsValue = false;

  constructor(
    private readonly scope: RowScope,
    private readonly stepsPerNode = 1,
  ) {}

  get rowCount(): number {
    return this.#builder.length;
  }

  get textLength(): number {
    return this.#size.text.length;
  }

  open(element: Token): void {
    this.#flushText();
    this.#count(1);
    this.#builder.open(element);
    this.#attributes.push(undefined);
  }

  close(): void {
    this.#flushText();
    this.#builder.close();
    this.#attributes.pop();
    if (this.#attributes.length === 0) this.#size.endItem(this.#builder.endItem());
  }

  /** Ends one enclosed expression `{...}`. No space goes between the values of two of them. */
  endPart(): void {
    this.#followsValue = false;
  }

  write(item: Item): void {
    if (item instanceof Node) this.copy(item.shape, item.cells, item.base);
    else this.value(item);
  }

  /** Writes a value. `source` is the node that had it. */
  value(value: Atomic, source?: Shape): void {
    const text = textOf(value);
    this.scope.work.spendOnText(text.length);
    if (this.#attributes.length === 0) return this.#leafRow(valueToken(source), typeOf(value), text);
    this.#textType = this.#text === undefined ? typeOf(value) : 'untyped';
    this.#text = `${this.#text ?? ''}${this.#followsValue ? ' ' : ''}${text}`;
    this.#followsValue = true;
  }

  copy(shape: Shape, cells: Cells, base: number): void {
    const { label } = shape;
    if (label.kind === 'element') this.copyAs(shape, shape, cells, base);
    else if (label.kind === 'attribute') this.attribute(new Token(label), cells.text(base, shape.firstCell));
    else {
      this.endPart();
      const value = new Node(shape, cells, base).value();
      if (value !== undefined) this.value(value, shape);
      this.endPart();
    }
  }

  /** Copies the text of a node, as the whole content of the open element. */
  copyText({ shape, cells, base }: Node): void {
    this.#builder.copy(shape, cells, base, TEXT_TOKENS[(shape.leaf as Shape).type]);
    this.#count(1);
  }

  /** Writes an element of one shape, with the values of a node that has another. */
  copyAs(element: Shape, source: Shape, cells: Cells, base: number): void {
    this.#flushText();
    this.#count(nodesOf(element));
    this.#builder.copy(source, cells, base, element);
    if (this.#attributes.length === 0) this.#size.endItem(this.#builder.endItem());
  }

  attribute(token: Token, text: string): void {
    const { name, uri = '', type = 'untyped' } = token.label;
    const depth = this.#attributes.length;
    if (depth === 0)
      return this.#leafRow(new Token({ kind: 'element', name, ...declarationIn(token.label) }), type, text);
    const names = (this.#attributes[depth - 1] ??= new Set());
    if (names.has(`${name} ${uri}`)) {
      const { batch, row } = this.scope;
      throw new Error(`the result for ${batch.locate(row)} would have @${name} twice; give each its own element`);
    }
    names.add(`${name} ${uri}`);
    this.#addLeaf(token, text);
  }

  toBatch(locate: Locate): Batch {
    return this.#builder.toBatch(locate);
  }

  #count(nodes: number): void {
    this.scope.work.spend(nodes * this.stepsPerNode);
    this.#size.addNodes(nodes);
  }

  #addLeaf(token: Token, text: string): void {
    this.#builder.value(token, text);
    this.#count(1);
  }

  #leafRow(element: Token, type: ValueType, text: string): void {
    this.open(element);
    this.#addLeaf(TEXT_TOKENS[type], text);
    this.close();
  }

  #flushText(): void {
    if (this.#text === undefined) return;
    this.#addLeaf(TEXT_TOKENS[this.#textType], this.#text);
    this.#text = undefined;
    this.#followsValue = false;
  }
}
