import { formatNumeric } from '#batch';
import { ONE_MEMBER_BETWEEN } from '#functions';
import { allOf, conjunctsOf, QueryError, replaceItem, type ComparisonOperator, type Expr } from '#plan';
import { arithmetic, call, checkedCall, compare, literal, numberIn } from '../build.js';
import { strictly } from './functions.js';
import { isGeometryTest, geometryTest } from './geometry.js';
import { rowOf, type Binding } from './names.js';
import type { Term, TermOf } from './syntax.js';
import type { Translator } from './translator.js';

const OPPOSITES = { '=': '!=', '!=': '=', '<': '>=', '<=': '>', '>': '<=', '>=': '<' } as const;
/** A longer list of constants is looked up in a set. */
const LISTED_MAX = 32;

function anyOf(operands: readonly Expr[]): Expr {
  return operands.length === 1 ? operands[0] : { kind: 'or', operands };
}

/** For a test that is never NULL. */
function decided(test: Expr, holds: boolean): Expr {
  return holds ? test : call('not', test);
}

/** For a function's result. */
function resulting(result: Expr, holds: boolean): Expr {
  return holds ? result : compare('=', result, literal(false));
}

function comparison(
  operator: ComparisonOperator,
  [left, right]: readonly Term[],
  holds: boolean,
  translator: Translator,
): Expr {
  const [geometry, other] = isGeometryTest(left) ? [left, right] : [right, left];
  const number = other.kind === 'constant' ? numberIn(other.value) : undefined;
  if (isGeometryTest(geometry) && (number === 0 || number === 1) && ['=', '!='].includes(operator))
    return resulting(geometryTest(geometry, translator), ((number === 1) === (operator === '=')) === holds);
  return compare(holds ? operator : OPPOSITES[operator], translator.value(left), translator.value(right));
}

/** The planner understands the two comparisons, but an array could pass each with another member. */
function range([subject, low, high]: readonly Expr[], holds: boolean): Expr {
  if (!holds) return anyOf([compare('<', subject, low), compare('>', subject, high)]);
  const ofOneMember = subject.kind === 'path' ? [call(ONE_MEMBER_BETWEEN, subject, low, high)] : [];
  return allOf([compare('>=', subject, low), compare('<=', subject, high), ...ofOneMember]);
}

function membership([subject, ...members]: readonly Expr[], holds: boolean): Expr {
  const texts = members.flatMap((member) =>
    member.kind === 'literal' && typeof member.value === 'string' ? [member.value] : [],
  );
  const numbers = members.flatMap((member) => numberIn(member) ?? []).map(formatNumeric);
  const constants = [texts, numbers].find(({ length }) => length === members.length && length > LISTED_MAX);
  if (constants)
    return resulting(
      call(
        'sql:among',
        call(constants === texts ? 'xs:string' : 'xs:decimal', subject),
        literal(JSON.stringify(constants)),
      ),
      holds,
    );
  if (holds) return compare('=', subject, members.length === 1 ? members[0] : { kind: 'sequence', operands: members });
  return allOf(members.map((member) => compare('!=', subject, member)));
}

function operationTest(
  { operator, operands, at }: TermOf<'operation'>,
  holds: boolean,
  translator: Translator,
): Expr | undefined {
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
      return range(values(), holds);
    case 'in':
      return membership(values(), holds);
    case 'like':
    case 'ilike': {
      const cased = (text: Expr): Expr => (operator === 'like' ? text : call('lower-case', text));
      return resulting(
        strictly(values(), (texts) => checkedCall('sql:like', texts.map(cased), at)),
        holds,
      );
    }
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
  const names = translator.surroundings.enter(select);
  const [inner, [{ variable, table }]] = [translator.with({ names, groups: undefined }), names.bindings];
  const some = (...tests: Expr[]): Expr => {
    const operands = [...(select.where ? conjunctsOf(inner.test(select.where)) : []), ...tests];
    return {
      kind: 'some',
      variable,
      input: { kind: 'catalog', label: table.name, at },
      body: operands.length > 0 ? allOf(operands) : literal(true),
    };
  };
  const [{ term }, ...others] = select.selected;
  // It refuses an aggregate, which would give a row even for no match.
  const column = inner.value(term);
  if (!member) return decided(some(), holds);
  if (others.length > 0 || term.kind === 'all') throw new QueryError('The SELECT after IN has one column.', select.at);
  const subject = translator.value(member);
  const isFound = some(compare('=', column, subject));
  if (holds) return isFound;
  const hasNull = some(compare('=', call('empty', column), literal(true)));
  return allOf([call('not', isFound), call('not', hasNull), anyOf([call('exists', subject), call('not', some())])]);
}

function temporalTest(
  { kind, events, within, at }: TermOf<'meets' | 'precedes'>,
  holds: boolean,
  translator: Translator,
): Expr {
  const [a, b] = events.map((name) => translator.surroundings.names.require(name));
  const timeOf = (binding: Binding, path: 'time' | 'end'): Expr => {
    const own = binding.timing[path];
    if (own) return replaceItem(own, rowOf(binding));
    throw new QueryError(
      `${kind.toUpperCase()} needs the ${path} of "${binding.table.name}". Declare it, as in CREATE STREAM ... WITH (time = start, end = stop).`,
      at,
    );
  };
  const [first, second, isSelf] = [timeOf(a, 'time'), timeOf(b, 'time'), a.table === b.table];
  // An event doesn't meet itself.
  const bounds: [ComparisonOperator, Expr][] = [[kind === 'meets' && !isSelf ? '>=' : '>', first]];
  if (within) bounds.push(['<=', arithmetic('+', first, translator.value(within))]);
  else if (kind === 'meets' && (a.timing.end || !a.timing.isInterval || b.timing.isInterval))
    bounds.push(['<=', timeOf(a, 'end')]);
  const tests = bounds.map(([operator, bound]) => compare(holds ? operator : OPPOSITES[operator], second, bound));
  return holds ? allOf(tests) : anyOf(tests);
}

/** The test that a condition is true, or that it is false; undefined for a term that is none. */
export function conditionOf(term: Term, holds: boolean, translator: Translator): Expr | undefined {
  if (term.kind === 'operation') return operationTest(term, holds, translator);
  if (term.kind === 'subquery') return subqueryTest(term, holds, translator);
  if (term.kind === 'meets' || term.kind === 'precedes') return temporalTest(term, holds, translator);
  return isGeometryTest(term) ? resulting(geometryTest(term, translator), holds) : undefined;
}
