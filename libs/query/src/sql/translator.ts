import { FUNCTIONS } from '#functions';
import { allOf, EMPTY, partsOf, QueryError, type Expr, type QueryLocation, type WindowAggregate } from '#plan';
import { arithmetic, call, choice, compare, literal, numberIn, strictly } from '../expressions/build.js';
import { QUERY_LIMITS, TOO_MANY_PARTS } from '../limits.js';
import type { PluginLibrary } from '../plugins/library.js';
import { mayBeSeveral, membersOf, OR_NULL } from './arrays.js';
import { castTo } from './casts.js';
import { pathInto, rowOf, type NameScope } from './names.js';
import type { Select, SqlTerm, TermOf } from './syntax.js';

/** What the translation of a term needs to know of the SELECT that the term is in. */
interface SelectContext {
  readonly names: NameScope;
  readonly plugins: PluginLibrary;
  newVariable(): number;
  /** Gives the scope inside a SELECT that stands in a condition. */
  enter(select: Select): NameScope;
  /** Gives the scope inside an array's brackets. */
  enterMember(at: QueryLocation): NameScope;
  /** This is absent where no aggregate is allowed. */
  readonly groups?: {
    aggregate(aggregate: WindowAggregate): Expr;
    /** Translates a name that is no column, but a window's bound or an alias. */
    named(term: TermOf<'name'>): Expr | undefined;
  };
}

/** The translations of conditions and calls. They are passed in, since they recurse through the Translator. */
interface Translations {
  /** Gives undefined for a term that is no condition. */
  condition(term: SqlTerm, holds: boolean, translator: Translator): Expr | undefined;
  call(term: TermOf<'call'>, translator: Translator): Expr;
}

const VALUE_OPERATORS = ['+', '-', '*', '/', '%', 'case', 'index'];

/** Tests that a value is true, or false. An array is true if a member is, and false if a member is and none is true. */
export function truthTest(value: Expr, holds: boolean): Expr {
  const isOne = value.kind === 'call' && FUNCTIONS.get(value.name)?.returns === 'boolean';
  if (holds && isOne) return value;
  const test = compare('=', value, literal(holds));
  return holds || !mayBeSeveral(value) ? test : allOf([test, call('not', truthTest(value, true))]);
}

/** Builds a condition's value, which is true, false or NULL, from its tests for being true and for being false. */
export function verdict(test: (holds: boolean) => Expr): Expr {
  return choice(test(true), literal(true), choice(test(false), literal(false), EMPTY));
}

/** Reduces the truth values of an array's members to one. */
export function anyPasses(truths: Expr): Expr {
  return truths.kind === 'for' ? verdict((holds) => truthTest(truths, holds)) : truths;
}

/** A division by zero is reported, and gives NULL. */
export function divide(operator: 'div' | 'idiv' | 'mod', left: Expr, right: Expr): Expr {
  return arithmetic(operator, left, Number(numberIn(right) ?? 0) === 0 ? call('sql:divisor', right) : right);
}

/**
 * Turns terms into expressions, in which NULL is the missing value. Expressions know only two truth values, so a
 * condition has one test for being true and another for being false; for NULL, both fail.
 */
export class Translator {
  readonly #known = {
    value: new Map<SqlTerm, Expr>(),
    true: new Map<SqlTerm, Expr>(),
    false: new Map<SqlTerm, Expr>(),
  };

  constructor(
    readonly context: SelectContext,
    private readonly rules: Translations,
  ) {}

  with(changes: Partial<SelectContext>): Translator {
    return new Translator({ ...this.context, ...changes }, this.rules);
  }

  value(term: SqlTerm): Expr {
    return this.#once(this.#known.value, term, () => this.#value(term));
  }

  /** Gives the test that a condition is true or, with `holds` false, that it is false. */
  test(term: SqlTerm, holds = true): Expr {
    const translate = (): Expr => this.rules.condition(term, holds, this) ?? truthTest(this.value(term), holds);
    return this.#once(this.#known[`${holds}`], term, translate);
  }

  /** Applies an operation on single values. If its operands go through an array, the result is an array too. */
  memberwise(operands: readonly Expr[], build: (operands: readonly Expr[]) => Expr): Expr {
    const members = membersOf(operands, this.context);
    if (!members) return build(operands);
    const { variable, array } = members;
    return { kind: 'for', variable, input: array, body: call(OR_NULL, build(members.operands)) };
  }

  /** Caches a translation, since a term may be used several times, as the one before BETWEEN is. */
  #once(known: Map<SqlTerm, Expr>, term: SqlTerm, translate: () => Expr): Expr {
    const expr = known.get(term) ?? translate();
    if (partsOf(expr) > QUERY_LIMITS.parts) throw new QueryError(TOO_MANY_PARTS, term.at);
    known.set(term, expr);
    return expr;
  }

  #value(term: SqlTerm): Expr {
    const { names, groups } = this.context;
    switch (term.kind) {
      case 'constant':
        return term.value;
      case 'name':
        return groups?.named(term) ?? names.column(term.names);
      case 'all': {
        const binding = term.names.length === 0 ? names.bindings[0] : names.find(term.names[0]);
        if (term.names.length === 0 && names.bindings.length > 1)
          throw new QueryError('Name the table, as in a.*', term.at);
        return binding && term.names.length < 2 ? rowOf(binding) : names.column(term.names);
      }
      case 'field':
        return this.#field(term);
      case 'call':
        return this.rules.call(term, this);
      case 'cast':
        return this.memberwise([this.value(term.input)], ([value]) => castTo(term.type, value));
      default:
        return (term.kind === 'operation' && this.#operation(term)) || verdict((holds) => this.test(term, holds));
    }
  }

  #field({ input, name }: TermOf<'field'>): Expr {
    const from = this.value(input);
    if (from.kind !== 'plugin') return pathInto(from, [name]);
    const { outputs } = from.use.signature;
    const fields = outputs.map((output) => ({ kind: 'element' as const, name: output.name, children: [] }));
    return pathInto(from, [name], fields);
  }

  /** Selects an array's members by their position, or by a condition on their own fields. */
  #members(input: Expr, choosing: SqlTerm): Expr {
    if (choosing.kind === 'operation' && !VALUE_OPERATORS.includes(choosing.operator)) {
      const names = this.context.enterMember(choosing.at);
      const test = this.with({ names, groups: undefined }).test(choosing);
      const [{ variable }] = names.bindings;
      return { kind: 'select', input, predicate: { variable, test: { kind: 'and', operands: [test] } } };
    }
    const place = this.value(choosing);
    if (Number(numberIn(place)) < 1) throw new QueryError("An array's members are counted from 1.", choosing.at);
    return call('subsequence', input, place, literal(1));
  }

  /** Translates an operation on values. Gives undefined for a condition. */
  #operation({ operator, operands }: TermOf<'operation'>): Expr | undefined {
    const values = (): Expr[] => operands.map((operand) => this.value(operand));
    switch (operator) {
      case '+':
      case '-':
      case '*':
        return this.memberwise(values(), ([left, right]) => arithmetic(operator, left, right));
      case '/':
      case '%':
        return this.memberwise(values(), ([left, right]) => divide(operator === '/' ? 'div' : 'mod', left, right));
      case '||':
        return this.memberwise(values(), (texts) => strictly(texts, (own) => call('concat', ...own)));
      case 'array':
        return { kind: 'sequence', operands: values() };
      case 'index':
        return this.#members(this.value(operands[0]), operands[1]);
      case 'case': {
        let expr = this.value(operands[operands.length - 1]);
        for (let i = operands.length - 3; i >= 0; i -= 2)
          expr = choice(this.test(operands[i]), this.value(operands[i + 1]), expr);
        return expr;
      }
      default:
        return undefined;
    }
  }
}
