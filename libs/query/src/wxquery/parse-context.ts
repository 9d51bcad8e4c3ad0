import { suggest } from '#common';
import { operandsOf, ownPartsOf, type Expr, type QueryLocation, type QualifiedName } from '#plan';
import { QUERY_LIMITS, TOO_DEEP, TOO_MANY_PARTS } from '../limits.js';
import type { PluginLibrary } from '../plugins/library.js';
import { Bindings } from './bindings.js';
import { Scanner } from './scanner.js';

interface Size {
  readonly depth: number;
  readonly parts: number;
}

/** The state that all parts of the WXQuery parser share: the scanner, the names in scope, and the limits on size. */
export class ParseContext {
  readonly scanner: Scanner;
  /** The namespaces by prefix. The empty prefix has the namespace of constructed elements. */
  readonly namespaces = new Bindings<string>();
  /** What `.` stands for, and where relative paths start. */
  focus: Expr | undefined;
  readonly #variables = new Bindings<Expr>();
  readonly #sizes = new Map<Expr, Size>();
  #depth = 0;
  #variableCount = 0;

  constructor(
    text: string,
    /** Parses XQuery's ExprSingle. It is passed in, since the parts of the grammar recurse into each other. */
    private readonly parseSingle: (context: ParseContext) => Expr,
    readonly plugins: PluginLibrary,
    firstLine: number,
  ) {
    this.scanner = new Scanner(text, firstLine);
  }

  /** Parses expressions with commas between them, which make a sequence. */
  list(): Expr {
    const operands = this.scanner.list(() => this.single());
    return operands.length === 1 ? operands[0] : { kind: 'sequence', operands };
  }

  single(): Expr {
    return this.bounded(this.nested(() => this.parseSingle(this)));
  }

  /** Parses one level deeper. The given focus, and the names that are bound at that level, end with the level. */
  nested<Result>(parse: () => Result, focus = this.focus): Result {
    if (++this.#depth > QUERY_LIMITS.nesting) this.scanner.fail(TOO_DEEP);
    const outerFocus = this.focus;
    const variables = this.#variables.enter();
    const namespaces = this.namespaces.enter();
    this.focus = focus;
    const result = parse();
    this.focus = outerFocus;
    this.#variables.leave(variables);
    this.namespaces.leave(namespaces);
    this.#depth--;
    return result;
  }

  newVariable(): number {
    return ++this.#variableCount;
  }

  variableName(): string {
    if (!this.scanner.take('$')) this.scanner.expected('a variable such as $p');
    return this.scanner.name("the variable's name");
  }

  bind(name: string, value: Expr): void {
    this.#variables.set(name, this.bounded(value));
  }

  lookUp(name: string, at: QueryLocation): Expr {
    const known = (): string[] => this.#variables.names().map((other) => `$${other}`);
    const value =
      this.#variables.get(name) ?? this.scanner.fail(`$${name} is not defined.${suggest(`$${name}`, known())}`, at);
    return value.kind === 'variable' || value.kind === 'position' ? { ...value, at } : value;
  }

  /** Splits a name at its colon. The `uri` is there only if the query declares the prefix. */
  resolve(written: string): QualifiedName {
    if (!written.includes(':')) return { name: written };
    const [prefix, name] = written.split(':');
    return { name, prefix, uri: this.namespaces.get(prefix) };
  }

  /** Refuses an expression that operator chains or inlined variables have made too deep or too large. */
  bounded(expr: Expr): Expr {
    const { depth, parts } = this.#sizeOf(expr);
    if (depth > QUERY_LIMITS.nesting) this.scanner.fail(TOO_DEEP);
    if (parts > QUERY_LIMITS.parts) this.scanner.fail(TOO_MANY_PARTS);
    return expr;
  }

  #sizeOf(expr: Expr): Size {
    const known = this.#sizes.get(expr);
    if (known) return known;
    // On a stream, each step and each predicate becomes an operator.
    let deepest = expr.kind === 'path' ? expr.steps.reduce((sum, step) => sum + 1 + step.predicates.length, 0) : 0;
    let parts = ownPartsOf(expr);
    for (const operand of operandsOf(expr)) {
      const size = this.#sizeOf(operand);
      deepest = Math.max(deepest, size.depth);
      parts += size.parts;
    }
    const size = { depth: deepest + 1, parts };
    this.#sizes.set(expr, size);
    return size;
  }
}
