import { BatchBuilder, declarationFor, TEXT_TOKENS, textOf, Token, typeOf, type Atomic, type Batch } from '#batch';
import { windowFields, type Window } from '#plan';
import { NO_ROWS, selectAll, type RowSelection } from '../core/operator.js';
import { ResultSize } from '../core/result-size.js';
import type { PaneState } from './panes.js';

interface OpenRows {
  readonly builder: BatchBuilder;
  readonly size: ResultSize;
}

/** The bounds of the window that a row is of, and how many rows that window gave before. */
export interface WindowPlace {
  readonly start?: number;
  readonly end?: number;
  readonly revision: number;
}

/** An operator that can pause hands its rows on in batches of this size. */
const OUTPUT_BATCH = { rows: 4096, bytes: 4 * 2 ** 20 };
/** The start, the end and the revision come before the keys. */
const PLACE_FIELDS = 3;

const tokens = new Map<string, Token>();
const ROW = tokenOf('window');
const CORRECTED_ROW = new Token({ ...ROW.label, isCorrection: true });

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
      windowFields.revision,
      ...keys.map((_, i) => windowFields.key(i)),
      ...aggregates.map((_, i) => windowFields.aggregate(i)),
    ];
    this.#fields = names.map(tokenOf);
  }

  get isFull(): boolean {
    if (!this.#open) return false;
    return this.#open.builder.length >= OUTPUT_BATCH.rows || this.#open.size.text.length >= OUTPUT_BATCH.bytes;
  }

  add({ start, end, revision }: WindowPlace, keys: readonly Atomic[], results: readonly (Atomic | undefined)[]): void {
    const values = [start, end, revision, ...keys, ...results];
    const builder = this.#startRow(revision > 0 ? CORRECTED_ROW : ROW);
    values.forEach((value, i) => addLeaf(builder, this.#fields[i], value));
    this.#endRow(values.length);
  }

  /** Adds a pane's row, which has no start and end, and has an element for each member of a state. */
  addPane(keys: readonly Atomic[], states: readonly PaneState[]): void {
    const builder = this.#startRow(ROW);
    const fields = this.#fields.slice(PLACE_FIELDS);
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

  take(): RowSelection {
    const batch: Batch = this.#open?.builder.toBatch((row) => this.#nameOf(batch, row)) ?? NO_ROWS;
    this.#open = undefined;
    return selectAll(batch);
  }

  #nameOf({ cells, bases }: Batch, row: number): string {
    const { window, keys, isPartial } = this.plan;
    if (isPartial || window.over === 'stream') return 'a window';
    const texts = Array.from({ length: PLACE_FIELDS + keys.length }, (_, cell) => cells.text(bases[row], cell));
    const [start, end] = texts;
    const key = texts.slice(PLACE_FIELDS);
    return `the window from ${start} to ${end}${key.length > 0 ? ` of ${JSON.stringify(key.join(', ').slice(0, 60))}` : ''}`;
  }

  #startRow(row: Token): BatchBuilder {
    if (!this.#open) {
      const size = new ResultSize();
      this.#open = { builder: new BatchBuilder(size.text), size };
    }
    this.#open.builder.open(row);
    return this.#open.builder;
  }

  #endRow(nodes: number): void {
    const { builder, size } = this.#open as OpenRows;
    builder.close();
    size.addNodes(1 + nodes);
    size.endItem(builder.endItem());
  }
}
