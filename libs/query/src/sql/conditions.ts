import type { Numeric } from '#batch';
import { encodeConstants, ONE_MEMBER_BETWEEN } from '#functions';
import { allOf, anyOf, conjunctsOf, QueryError, replaceItem, type ComparisonOperator, type Expr } from '#plan';
import { arithmetic, call, checkedCall, compare, literal, numberIn, strictly } from '../expressions/build.js';
import { mayBeSeveral, membersOf, membersOfUnseenParent } from './arrays.js';
import { isGeometryTest, geometryTest } from './geometry.js';
import { rowOf, type BoundTable } from './names.js';
import type { SqlTerm, TermOf } from './syntax.js';
import { truthTest, type Translator } from './translator.js';

const OPPOSITES = { '=': '!=', '!=': '=', '<': '>=', '<=': '>', '>': '<=', '>=': '<' } as const;
/** A list with more constants than this is looked up in a set. */
const LISTED_MAX = 32;

/** Gives the test for being true or false, for a condition that is never NULL. */
function decided(test: Expr, holds: boolean): Expr {
  return holds ? test : call('not', test);
}

type Test = (operands: readonly Expr[], holds: boolean) => Expr;

/**
 * Builds a test whose operands may be arrays. It is true if a member passes, and false if one fails and none passes.
 * Fields of one array, as in `history.mag < history.limit`, are tested member by member.
 */
function onArrays(operands: readonly Expr[], holds: boolean, { context }: Translator, test: Test): Expr {
  const members = membersOf(operands, context) ?? membersOfUnseenParent(operands, context);
  const forSome = (outcome: boolean): Expr =>
    members && members.readers > 1
      ? { kind: 'some', variable: members.variable, input: members.array, body: test(members.operands, outcome) }
      : test(operands, outcome);
  if (holds || !operands.some(mayBeSeveral)) return forSome(holds);
  return allOf([...conjunctsOf(forSome(false)), call('not', forSome(true))]);
}

function comparison(
  operator: ComparisonOperator,
  [left, right]: readonly SqlTerm[],
  holds: boolean,
  translator: Translator,
): Expr {
  const [geometry, other] = isGeometryTest(left) ? [left, right] : [right, left];
  const number = other.kind === 'constant' ? numberIn(other.value) : undefined;
  if (isGeometryTest(geometry) && (number === 0 || number === 1) && ['=', '!='].includes(operator))
    return truthTest(geometryTest(geometry, translator), ((number === 1) === (operator === '=')) === holds);
  return onArrays([translator.value(left), translator.value(right)], holds, translator, ([a, b], outcome) =>
    compare(outcome ? operator : OPPOSITES[operator], a, b),
  );
}

/** BETWEEN is two comparisons, which the planner understands. An array also needs one member that passes both. */
function range([subject, low, high]: readonly Expr[], holds: boolean): Expr {
  if (!holds) return anyOf([compare('<', subject, low), compare('>', subject, high)]);
  const ofOneMember = mayBeSeveral(subject) ? [call(ONE_MEMBER_BETWEEN, subject, low, high)] : [];
  return allOf([compare('>=', subject, low), compare('<=', subject, high), ...ofOneMember]);
}

/** Gives the members of a list that is too long to go through, if they are all strings or all numbers. */
function longListOf(members: readonly Expr[]): (string | Numeric)[] | undefined {
  const texts = members.flatMap((member) =>
    member.kind === 'literal' && typeof member.value === 'string' ? [member.value] : [],
  );
  const numbers = members.flatMap((member) => numberIn(member) ?? []);
  return [texts, numbers].find(({ length }) => length === members.length && length > LISTED_MAX);
}

function membership(operands: readonly Expr[], holds: boolean, translator: Translator): Expr {
  const constants = longListOf(operands.slice(1));
  if (constants) return truthTest(call('sql:among', operands[0], literal(encodeConstants(constants))), holds);
  return onArrays(operands, holds, translator, ([subject, ...members], outcome) =>
    outcome
      ? compare('=', subject, members.length === 1 ? members[0] : { kind: 'sequence', operands: members })
      : allOf(members.map((member) => compare('!=', subject, member))),
  );
}

/** LIKE takes a single text, so it is applied to each member of an array in turn. */
function likeness({ operator, at }: TermOf<'operation'>, { context }: Translator): Test {
  const cased = (text: Expr): Expr => (operator === 'like' ? text : call('lower-case', text));
  const like = (texts: Expr[]): Expr => checkedCall('sql:like', texts.map(cased), at);
  const test: Test = (operands, holds) => truthTest(strictly(operands, like), holds);
  return ([subject, ...rest], holds) => {
    if (!mayBeSeveral(subject)) return test([subject, ...rest], holds);
    const variable = context.newVariable();
    return { kind: 'some', variable, input: subject, body: test([{ kind: 'variable', variable }, ...rest], holds) };
  };
}

function operationTest(term: TermOf<'operation'>, holds: boolean, translator: Translator): Expr | undefined {
  const { operator, operands } = term;
  const values = (): Expr[] => operands.map((operand) => translator.value(operand));
  switch (operator) {
    case 'and':
    case 'or': {
      const tests = operands.map((operand) => translator.test(operand, holds));
      return (operator === 'and') === holds ? allOf(tests.flatMap(conjunctsOf)) : anyOf(tests);
    }
    case 'not':
      return translator.test(operands[0], !holds);
    case '=':
    case '!=':
    case '<':
    case '<=':
    case '>':
    case '>=':
      return comparison(operator, operands, holds, translator);
    case 'between':
      return onArrays(values(), holds, translator, range);
    case 'in':
      return membership(values(), holds, translator);
    case 'like':
    case 'ilike':
      return onArrays(values(), holds, translator, likeness(term, translator));
    case 'is null':
      return call(holds ? 'empty' : 'exists', ...values());
    case 'is true':
    case 'is false':
      return decided(translator.test(operands[0], operator === 'is true'), holds);
    case 'is distinct': {
      const [a, b] = values();
      return decided(anyOf([compare('=', a, b), allOf([call('empty', a), call('empty', b)])]), !holds);
    }
    default:
      return undefined;
  }
}

function subqueryTest({ select, member, at }: TermOf<'subquery'>, holds: boolean, translator: Translator): Expr {
  const names = translator.context.enter(select);
  const inner = translator.with({ names, groups: undefined });
  const [{ variable, table }] = names.bindings;
  const some = (...tests: Expr[]): Expr => {
    const operands = [...(select.where ? conjunctsOf(inner.test(select.where)) : []), ...tests];
    const body = operands.length > 0 ? allOf(operands) : literal(true);
    return { kind: 'some', variable, input: { kind: 'catalog', label: table.name, at }, body };
  };
  const [{ term }, ...others] = select.selected;
  // Translating the column refuses an aggregate, which would give a row even without a match.
  const column = inner.value(term);
  if (!member) return decided(some(), holds);
  if (others.length > 0 || term.kind === 'all') throw new QueryError('The SELECT after IN has one column.', select.at);
  const subject = translator.value(member);
  const isFound = some(compare('=', column, subject));
  if (holds) return isFound;
  const hasNull = some(compare('=', call('empty', column), literal(true)));
  return allOf([call('not', isFound), call('not', hasNull), anyOf([call('exists', subject), call('not', some())])]);
}

function temporalTest(term: TermOf<'meets' | 'precedes'>, holds: boolean, translator: Translator): Expr {
  const { kind, events, within, at } = term;
  const [a, b] = events.map((name) => translator.context.names.require(name));
  const timeOf = (binding: BoundTable, path: 'time' | 'end'): Expr => {
    const own = binding.timing[path];
    if (own) return replaceItem(own, rowOf(binding));
    throw new QueryError(
      `${kind.toUpperCase()} needs the ${path} of "${binding.table.name}". Declare it, as in CREATE STREAM ... WITH (time = start, end = stop).`,
      at,
    );
  };
  const first = timeOf(a, 'time');
  const second = timeOf(b, 'time');
  const isSelf = a.table === b.table;
  // An event doesn't meet itself.
  const bounds: [ComparisonOperator, Expr][] = [[kind === 'meets' && !isSelf ? '>=' : '>', first]];
  if (within) bounds.push(['<=', arithmetic('+', first, translator.value(within))]);
  else if (kind === 'meets' && (a.timing.end || !a.timing.isInterval || b.timing.isInterval))
    bounds.push(['<=', timeOf(a, 'end')]);
  const tests = bounds.map(([operator, bound]) => compare(holds ? operator : OPPOSITES[operator], second, bound));
  return holds ? allOf(tests) : anyOf(tests);
}

/** Gives the test that a condition is true, or with `holds` false, that it is false. Undefined for other terms. */
export function conditionOf(term: SqlTerm, holds: boolean, translator: Translator): Expr | undefined {
  if (term.kind === 'operation') return operationTest(term, holds, translator);
  if (term.kind === 'subquery') return subqueryTest(term, holds, translator);
  if (term.kind === 'meets' || term.kind === 'precedes') return temporalTest(term, holds, translator);
  return isGeometryTest(term) ? truthTest(geometryTest(term, translator), holds) : undefined;
}
