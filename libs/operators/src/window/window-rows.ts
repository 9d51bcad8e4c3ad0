import { BatchBuilder, TEXT_TOKENS, textOf, Token, typeOf, type Atomic } from '#batch';
import { windowFields, type Window } from '#plan';
import { NO_ROWS } from '../expressions/scope.js';
import { selectAll, type Selection } from '../operator.js';
import { ResultSize } from '../result-size.js';

const ROW = new Token({ kind: 'element', name: 'window' });

/** Collects a window operator's output: a row per closed window. */
export class WindowRows {
  readonly #fields: readonly Token[];
  #open: { readonly builder: BatchBuilder; readonly size: ResultSize } | undefined;

  constructor({ keys, aggregates }: Window) {
    const names = [
      windowFields.start,
      windowFields.end,
      ...keys.map((_, i) => windowFields.key(i)),
      ...aggregates.map((_, i) => windowFields.aggregate(i)),
    ];
    this.#fields = names.map((name) => new Token({ kind: 'element', name }));
  }

  /** `values`: the start, the end, the keys, and the aggregates' results. */
  add(values: readonly (Atomic | undefined)[]): void {
    if (!this.#open) {
      const size = new ResultSize();
      this.#open = { builder: new BatchBuilder(size.text), size };
    }
    const { builder, size } = this.#open;
    builder.open(ROW);
    values.forEach((value, i) => {
      builder.open(this.#fields[i]);
      builder.value(TEXT_TOKENS[value === undefined ? 'number' : typeOf(value)], textOf(value));
      builder.close();
    });
    builder.close();
    size.addNodes(1 + values.length);
    size.endItem(builder.endItem());
  }

  take(): Selection {
    const batch = this.#open?.builder.toBatch(() => 'a window') ?? NO_ROWS;
    this.#open = undefined;
    return selectAll(batch);
  }
}
