import { positionIn, type Expr, type QueryLocation } from '#plan';
import type { ParseContext } from './parse-context.js';
import { findStream } from './stream-calls.js';

const ORDER_BY = /(?:stable\s+)?order\s+by\b/y;

/** The `order by` of one FLWOR. It sorts the members that pass the `where` clauses, and a second loop returns them. */
export class Ordering {
  /** This placeholder stands where the `return` is among the clauses. */
  readonly #end: Expr = { kind: 'sequence', operands: [] };
  #clause: { at: QueryLocation; keys: Expr[]; descending: boolean[]; result: Expr } | undefined;

  constructor(private readonly context: ParseContext) {}

  /** Parses the `order by` and the `return` after it, if they come next. */
  parse(): Expr | undefined {
    const { scanner } = this.context;
    const at = scanner.place();
    if (!scanner.take(ORDER_BY)) return undefined;
    const keys: Expr[] = [];
    const descending: boolean[] = [];
    do {
      keys.push(this.context.single());
      descending.push(!scanner.takeKeyword('ascending') && scanner.takeKeyword('descending'));
    } while (scanner.take(','));
    scanner.expectKeyword('return');
    this.#clause = { at, keys, descending, result: this.context.single() };
    return this.#end;
  }

  applyTo(clauses: Expr): Expr {
    if (!this.#clause) return clauses;
    if (clauses.kind === 'if') return { ...clauses, then: this.applyTo(clauses.then) };
    const { keys, descending, result } = this.#clause;
    if (clauses.kind !== 'for') return result;
    const { variable } = clauses;
    if (findStream(clauses.input))
      this.#fail(
        'Results come in the order of the stream. "order by" sorts within an item, as in: let $best := head(for $c in catalog("c") where ... order by ... return $c)',
      );
    const body: Expr = { kind: 'sequence', operands: keys };
    if (positionIn(body, variable) || positionIn(result, variable)) this.#fail('"order by" can\'t go with "at".');
    const input = { ...clauses, body: this.#ending(clauses.body, { kind: 'variable', variable }) };
    return { ...clauses, input: { kind: 'sort', variable, input, body, descending }, body: result };
  }

  #ending(clauses: Expr, end: Expr): Expr {
    if (clauses === this.#end) return end;
    return clauses.kind === 'if'
      ? { ...clauses, then: this.#ending(clauses.then, end) }
      : this.#fail('"order by" sorts the values of one "for". Put the others in its "in" or its "return".');
  }

  #fail(message: string): never {
    return this.context.scanner.fail(message, this.#clause?.at);
  }
}
