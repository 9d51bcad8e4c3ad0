import { parseNumeric } from '#batch';
import { EMPTY, QueryError, type Expr, type QueryLocation } from '#plan';
import { literal } from '../expressions/build.js';
import { QUERY_LIMITS, TOO_DEEP } from '../limits.js';
import type { CallArgument, Name, SqlOperator, Select, SqlTerm, TermOf, TypeName } from './syntax.js';
import type { Tokens } from './tokens.js';

/** Few words are reserved, since astronomers' columns have names such as `dec`, `time`, `end` and `group`. */
const RESERVED = new Set('SELECT FROM WHERE AND OR NOT AS ON JOIN WHEN THEN ELSE HAVING UNION NULL CASE'.split(' '));
const CONSTANTS = { NULL: EMPTY, TRUE: literal(true), FALSE: literal(false) };

export function seesName(tokens: Tokens): boolean {
  const { kind, text } = tokens.peek();
  return kind === 'quoted' || (kind === 'word' && !RESERVED.has(text.toUpperCase()));
}

export function parseName(tokens: Tokens, what: string, mayBeReserved = false): Name {
  if (!seesName(tokens) && !(mayBeReserved && tokens.peek().kind === 'word')) tokens.expected(what);
  const { kind, text, at } = tokens.next();
  if (text === '') tokens.fail("A name can't be empty.", at);
  return { text, isQuoted: kind === 'quoted', at };
}

function parseSize(tokens: Tokens): number {
  const { kind, text } = tokens.peek();
  return kind === 'number' && /^\d+$/.test(text) ? Number(tokens.next().text) : tokens.expected('a whole number');
}

/** Parses a type. The first word of a type such as DOUBLE PRECISION stands for all of it. */
export function parseTypeName(tokens: Tokens): TypeName {
  const name = parseName(tokens, 'a type');
  tokens.take('PRECISION');
  const isVarying = tokens.take('VARYING');
  if (!tokens.sees('(') || tokens.peek(1).kind !== 'number') return { ...name, sizes: [], isVarying };
  tokens.expect('(');
  const sizes = tokens.closed(tokens.list(() => parseSize(tokens)));
  return { ...name, sizes, isVarying };
}

/** Gives the location and depth of a term with these operands, and refuses one that nests too deeply. */
function above(
  operands: readonly (SqlTerm | undefined)[],
  at: QueryLocation,
  levels = 1,
): { at: QueryLocation; depth: number } {
  const depth = levels + operands.reduce((deepest, operand) => Math.max(deepest, operand?.depth ?? 0), 0);
  if (depth > QUERY_LIMITS.nesting) throw new QueryError(TOO_DEEP, at);
  return { at, depth };
}

function constant(value: Expr, at: QueryLocation): SqlTerm {
  return { kind: 'constant', value, at, depth: 0 };
}

function operation(operator: SqlOperator, operands: readonly SqlTerm[], at = operands[0].at): SqlTerm {
  const levels = operator === 'case' ? Math.ceil(operands.length / 2) : 1;
  return { kind: 'operation', operator, operands, ...above(operands, at, levels) };
}

/** Reads expressions, from the loosest operator to the tightest. */
export class TermParser {
  constructor(
    private readonly tokens: Tokens,
    private readonly parseSelect: () => Select,
  ) {}

  term(): SqlTerm {
    return this.tokens.nested(() => this.#logic('or', () => this.#logic('and', () => this.#negation())));
  }

  /** Parses the rest of a call whose name has been read. */
  call(name: string, at: QueryLocation): TermOf<'call'> {
    const { tokens } = this;
    tokens.expect('(');
    if (tokens.sees('DISTINCT')) tokens.fail('Aggregates take no DISTINCT. Group by the value instead.');
    const operands = tokens.closed(tokens.sees(')') ? [] : tokens.list(() => this.#argument()));
    const filter = tokens.take('FILTER', '(', 'WHERE') ? tokens.closed(this.term()) : undefined;
    if (tokens.sees('OVER', '(')) tokens.fail('There is no OVER. Group by a window, as in GROUP BY TUMBLE(t, 60).');
    const levels = name.toLowerCase() === 'coalesce' ? operands.length : 1;
    const values = operands.map(({ value }) => value);
    return { kind: 'call', name, operands, filter, ...above([...values, filter], at, levels) };
  }

  #argument(): CallArgument {
    const name = this.tokens.sees('', '=>') ? parseName(this.tokens, "a parameter's name", true) : undefined;
    if (name) this.tokens.expect('=>');
    return { name, value: this.term() };
  }

  #logic(operator: 'and' | 'or', parse: () => SqlTerm): SqlTerm {
    const operands = [parse()];
    // One of dQUOB's papers ends a rule's condition with "and".
    while (this.tokens.take(operator.toUpperCase()) && !this.tokens.sees('THEN', 'FUNC')) operands.push(parse());
    return operands.length === 1 ? operands[0] : operation(operator, operands);
  }

  #negation(): SqlTerm {
    const { at } = this.tokens.peek();
    return this.tokens.take('NOT') ? operation('not', [this.tokens.nested(() => this.#negation())], at) : this.#test();
  }

  #test(): SqlTerm {
    const { tokens } = this;
    let term = this.#comparison();
    while (tokens.take('IS')) {
      const isNegated = tokens.take('NOT');
      const what =
        tokens.takeAny('NULL', 'UNKNOWN', 'TRUE', 'FALSE', 'DISTINCT') ??
        tokens.expected('NULL, TRUE, FALSE or DISTINCT FROM');
      if (what === 'DISTINCT') tokens.expect('FROM');
      const operator = `is ${what === 'UNKNOWN' ? 'null' : what.toLowerCase()}` as SqlOperator;
      term = operation(operator, what === 'DISTINCT' ? [term, this.#comparison()] : [term]);
      if (isNegated) term = operation('not', [term]);
    }
    return term;
  }

  #comparison(): SqlTerm {
    const { tokens } = this;
    if (tokens.sees('', 'MEETS') || tokens.sees('', 'PRECEDES')) return this.#temporal();
    const left = this.#membership();
    if (tokens.sees('=', '=')) tokens.fail('SQL writes "=".');
    const written = tokens.takeAny('=', '!=', '<>', '<=', '>=', '<', '>');
    if (!written) return left;
    const term = operation(written === '<>' ? '!=' : written, [left, this.#membership()]);
    return ['<', '<=', '>', '>='].some((other) => tokens.sees(other))
      ? tokens.fail("Comparisons can't be chained; use BETWEEN or AND.")
      : term;
  }

  #temporal(): SqlTerm {
    const { tokens } = this;
    const first = parseName(tokens, 'a stream');
    const kind = tokens.takeAny('MEETS', 'PRECEDES') === 'MEETS' ? 'meets' : 'precedes';
    const events = [first, parseName(tokens, 'a stream')] as const;
    const within = kind === 'precedes' && tokens.take('WITHIN') ? this.#concatenation() : undefined;
    return { kind, events, within, ...above([within], first.at) };
  }

  #membership(): SqlTerm {
    const { tokens } = this;
    const left = this.#concatenation();
    const isNegated = ['BETWEEN', 'IN', 'LIKE', 'ILIKE'].some((word) => tokens.sees('NOT', word)) && tokens.take('NOT');
    const word = tokens.takeAny('BETWEEN', 'IN', 'LIKE', 'ILIKE');
    if (!word) return left;
    const term = word === 'BETWEEN' ? this.#between(left) : word === 'IN' ? this.#in(left) : this.#like(left, word);
    return isNegated ? operation('not', [term]) : term;
  }

  #between(left: SqlTerm): SqlTerm {
    const low = this.#concatenation();
    this.tokens.expect('AND');
    return operation('between', [left, low, this.#concatenation()]);
  }

  #in(left: SqlTerm): SqlTerm {
    const { tokens } = this;
    tokens.expect('(');
    if (tokens.sees('SELECT'))
      return tokens.closed({ kind: 'subquery', select: this.parseSelect(), member: left, ...above([left], left.at) });
    return tokens.closed(operation('in', [left, ...tokens.list(() => this.term())]));
  }

  #like(left: SqlTerm, word: 'LIKE' | 'ILIKE'): SqlTerm {
    const pattern = this.#concatenation();
    const escape = this.tokens.take('ESCAPE') ? this.#concatenation() : constant(literal('\\'), left.at);
    return operation(word === 'LIKE' ? 'like' : 'ilike', [left, pattern, escape]);
  }

  #concatenation(): SqlTerm {
    const operands: SqlTerm[] = [];
    do operands.push(this.#chain(['+', '-'], () => this.#chain(['*', '/', '%'], () => this.#signed())));
    while (this.tokens.take('||'));
    return operands.length === 1 ? operands[0] : operation('||', operands);
  }

  #chain(operators: SqlOperator[], parse: () => SqlTerm): SqlTerm {
    let term = parse();
    for (let operator; (operator = this.tokens.takeAny(...operators));) term = operation(operator, [term, parse()]);
    return term;
  }

  #signed(): SqlTerm {
    const { tokens } = this;
    const { at } = this.tokens.peek();
    const sign = tokens.takeAny('+', '-');
    if (sign)
      return operation('*', [constant(literal(sign === '-' ? -1 : 1), at), tokens.nested(() => this.#signed())]);
    for (let term = this.#primary(); ;) {
      if (tokens.take('::')) term = { kind: 'cast', input: term, type: parseTypeName(tokens), ...above([term], at) };
      else if (tokens.take('.'))
        term = { kind: 'field', input: term, name: parseName(tokens, 'a field', true), ...above([term], at) };
      else if (tokens.take('[')) {
        term = operation('index', [term, this.term()]);
        tokens.expect(']');
      } else return term;
    }
  }

  #primary(): SqlTerm {
    const { tokens } = this;
    const { kind, text, at } = this.tokens.peek();
    if (kind === 'string') return constant(literal(tokens.next().text), at);
    if (kind === 'number' && !Number.isFinite(Number(text))) tokens.fail('This number is too large.');
    if (kind === 'number') return constant(literal(parseNumeric(tokens.next().text) as number), at);
    const named = tokens.takeAny('NULL', 'TRUE', 'FALSE');
    if (named) return constant(CONSTANTS[named], at);
    if (tokens.take('*')) return { kind: 'all', names: [], at, depth: 0 };
    if (tokens.sees('(', 'SELECT')) tokens.fail('A SELECT is no value. Join its table, or use EXISTS or IN.');
    if (tokens.take('(')) return tokens.closed(this.term());
    if (tokens.take('CASE')) return this.#case(at);
    if (tokens.take('EXISTS', '('))
      return tokens.closed({ kind: 'subquery', select: this.parseSelect(), at, depth: 1 });
    if (tokens.take('CAST', '(')) {
      const input = this.term();
      tokens.expect('AS');
      return tokens.closed({ kind: 'cast', input, type: parseTypeName(tokens), ...above([input], at) });
    }
    if (tokens.take('ARRAY', '[')) {
      const members = tokens.list(() => this.term());
      const array = operation('array', members, at);
      tokens.expect(']');
      return array;
    }
    const isTimeWord = ['INTERVAL', 'TIMESTAMP', 'DATE'].some((word) => tokens.sees(word));
    if (isTimeWord && ['string', 'number'].includes(tokens.peek(1).kind))
      tokens.fail(
        "Times are numbers in their stream's own unit. For dates, use time:mjd('2026-03-01'), which counts days.",
      );
    return this.#named(at);
  }

  #named(at: QueryLocation): SqlTerm {
    const { tokens } = this;
    const names = [parseName(this.tokens, 'a value')];
    while (tokens.take('.')) {
      if (tokens.take('*')) return { kind: 'all', names, at, depth: 0 };
      names.push(parseName(tokens, 'a field', true));
    }
    if (!tokens.sees('(')) return { kind: 'name', names, ...above([], at, names.length) };
    return this.call(names.map(({ text }) => text).join('.'), at);
  }

  #case(at: QueryLocation): SqlTerm {
    const { tokens } = this;
    const subject = tokens.sees('WHEN') ? undefined : this.term();
    const operands: SqlTerm[] = [];
    do {
      tokens.expect('WHEN');
      operands.push(subject ? operation('=', [subject, this.term()]) : this.term());
      tokens.expect('THEN');
      operands.push(this.term());
    } while (tokens.sees('WHEN'));
    operands.push(tokens.take('ELSE') ? this.term() : constant(EMPTY, at));
    tokens.expect('END');
    return operation('case', operands, at);
  }
}
