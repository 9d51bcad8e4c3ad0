import { BatchBuilder, declarationFor, TEXT_TOKENS, textOf, Token, typeOf, type Atomic, type Batch } from '#batch';
import { windowFields, type Window } from '#plan';
import { NO_ROWS } from '../expressions/scope.js';
import { selectAll, type Selection } from '../operator.js';
import { ResultSize } from '../result-size.js';
import type { PaneState } from './panes.js';

interface OpenRows {
  readonly builder: BatchBuilder;
  readonly size: ResultSize;
}

const tokens = new Map<string, Token>();
const ROW = tokenOf('window');

function tokenOf(name: string): Token {
  if (!tokens.has(name)) tokens.set(name, new Token({ kind: 'element', name }));
  return tokens.get(name) as Token;
}

function addLeaf(builder: BatchBuilder, name: Token, value: Atomic | undefined): void {
  const declaration = declarationFor(value);
  builder.open(declaration ? new Token({ ...name.label, ...declaration }) : name);
  builder.value(TEXT_TOKENS[value === undefined ? 'number' : typeOf(value)], textOf(value));
  builder.close();
}

/** Collects a window operator's output: a row per closed window. */
export class WindowRows {
  readonly #fields: readonly Token[];
  #open: OpenRows | undefined;

  constructor(private readonly plan: Window) {
    const { keys, aggregates } = plan;
    const names = [
      windowFields.start,
      windowFields.end,
      ...keys.map((_, i) => windowFields.key(i)),
      ...aggregates.map((_, i) => windowFields.aggregate(i)),
    ];
    this.#fields = names.map(tokenOf);
  }

  /** `values`: the start, the end, the keys, and the aggregates' results. */
  add(values: readonly (Atomic | undefined)[]): void {
    const builder = this.#startRow();
    values.forEach((value, i) => addLeaf(builder, this.#fields[i], value));
    this.#endRow(values.length);
  }

  /** A pane has no start and end, and an element for each member of a state. */
  addPane(keys: readonly Atomic[], states: readonly PaneState[]): void {
    const builder = this.#startRow();
    const fields = this.#fields.slice(this.#fields.length - keys.length - states.length);
    keys.forEach((key, i) => addLeaf(builder, fields[i], key));
    let nodes = fields.length;
    states.forEach((state, i) => {
      builder.open(fields[keys.length + i]);
      for (const [name, value] of Object.entries(state)) {
        addLeaf(builder, tokenOf(name), value);
        nodes++;
      }
      builder.close();
    });
    this.#endRow(nodes);
  }

  take(): Selection {
    const batch: Batch = this.#open?.builder.toBatch((row) => this.#nameOf(batch, row)) ?? NO_ROWS;
    this.#open = undefined;
    return selectAll(batch);
  }

  #nameOf({ cells, bases }: Batch, row: number): string {
    const { window, keys, isPartial } = this.plan;
    if (isPartial || window.over === 'stream') return 'a window';
    const [start, end, ...key] = Array.from({ length: 2 + keys.length }, (_, cell) => cells.text(bases[row], cell));
    return `the window from ${start} to ${end}${key.length > 0 ? ` of ${JSON.stringify(key.join(', ').slice(0, 60))}` : ''}`;
  }

  #startRow(): BatchBuilder {
    if (!this.#open) {
      const size = new ResultSize();
      this.#open = { builder: new BatchBuilder(size.text), size };
    }
    this.#open.builder.open(ROW);
    return this.#open.builder;
  }

  #endRow(nodes: number): void {
    const { builder, size } = this.#open as OpenRows;
    builder.close();
    size.addNodes(1 + nodes);
    size.endItem(builder.endItem());
  }
}
