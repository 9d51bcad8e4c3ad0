import { operandsOf, suggest, type Expr, type Place, type QualifiedName } from '#plan';
import { Scanner } from './scanner.js';

export const QUERY_LIMITS = {
  characters: 200_000,
  nesting: 200,
  /** Counted with each use of a `let` variable replaced by its value. */
  parts: 200_000,
  windowOverlap: 1_000_000,
};

/** What names mean at one place in the query. */
interface Scope {
  readonly variables: ReadonlyMap<string, Expr>;
  /** The empty prefix is the namespace of constructed elements. */
  readonly namespaces: ReadonlyMap<string, string>;
  /** What `.` stands for, and where relative paths start. */
  readonly focus?: Expr;
}

/** The productions that the other parts of the grammar recurse into. */
export interface Grammar {
  /** Expr: a list with commas. */
  list(context: ParseContext): Expr;
  /** ExprSingle. */
  single(context: ParseContext): Expr;
}

interface Extent {
  readonly parts: number;
  readonly depth: number;
}

export class ParseContext {
  readonly scanner: Scanner;
  scope: Scope = { variables: new Map(), namespaces: new Map() };
  readonly #extents = new WeakMap<Expr, Extent>();
  #depth = 0;
  #variableCount = 0;

  constructor(
    text: string,
    private readonly grammar: Grammar,
  ) {
    this.scanner = new Scanner(text);
  }

  list(): Expr {
    return this.grammar.list(this);
  }

  single(): Expr {
    return this.grammar.single(this);
  }

  /** Parses one level deeper, with changes to the scope that end with it. */
  nested<Result>(parse: () => Result, changes: Partial<Scope> = {}): Result {
    if (++this.#depth > QUERY_LIMITS.nesting) this.#tooDeep();
    const outer = this.scope;
    this.scope = { ...outer, ...changes };
    const result = parse();
    this.scope = outer;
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
    this.scope = { ...this.scope, variables: new Map(this.scope.variables).set(name, this.bounded(value)) };
  }

  lookUp(name: string, at: Place): Expr {
    const { variables } = this.scope;
    const known = (): string[] => [...variables.keys()].map((other) => `$${other}`);
    const value =
      variables.get(name) ?? this.scanner.fail(`$${name} is not defined.${suggest(`$${name}`, known())}`, at);
    return value.kind === 'variable' || value.kind === 'position' ? { ...value, at } : value;
  }

  declareNamespace(prefix: string, uri: string): void {
    this.scope = { ...this.scope, namespaces: new Map(this.scope.namespaces).set(prefix, uri) };
  }

  /** Splits a name at its colon. The `uri` is there only if the query declares the prefix. */
  resolve(written: string): QualifiedName {
    const [prefix, name] = written.split(':');
    if (!written.includes(':')) return { name: written };
    return { name, prefix, uri: this.scope.namespaces.get(prefix) };
  }

  /** Refuses an expression that operator chains or inlined variables have made too deep or too large. */
  bounded(expr: Expr): Expr {
    const { parts, depth } = this.#extentOf(expr);
    if (depth > QUERY_LIMITS.nesting) this.#tooDeep();
    if (parts > QUERY_LIMITS.parts)
      this.scanner.fail(`With its variables written out, the query has more than ${QUERY_LIMITS.parts} parts.`);
    return expr;
  }

  #extentOf(expr: Expr): Extent {
    let extent = this.#extents.get(expr);
    if (extent === undefined) {
      const operands = operandsOf(expr).map((operand) => this.#extentOf(operand));
      const steps = expr.kind === 'path' ? expr.steps.length : 0;
      extent = {
        parts: operands.reduce((sum, operand) => sum + operand.parts, 1 + steps),
        depth: 1 + operands.reduce((deepest, operand) => Math.max(deepest, operand.depth), steps),
      };
      this.#extents.set(expr, extent);
    }
    return extent;
  }

  #tooDeep(): never {
    return this.scanner.fail(`The query nests more than ${QUERY_LIMITS.nesting} levels deep.`);
  }
}
