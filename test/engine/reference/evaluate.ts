import { element, isCell, membersOf, type Fields, type ItemFormat } from './items.js';
import type { Aggregate, ItemQuery, Step, Term } from './syntax.js';
import { aggregate, calculate, compare, show, toNum, type Num, type Value } from './values.js';

/* A naive evaluator of one item at a time, written from docs/wxquery.md. It shares no code with the engine. */

export class Tree {
  constructor(
    readonly name: string,
    readonly children: readonly Tree[],
    readonly xml: string,
    readonly value?: Value,
    readonly hasFields = children.length > 0,
  ) {}
}

type Member = Tree | Value;
type Variables = Readonly<Record<string, Tree>>;

export function toTree(name: string, member: ReturnType<typeof membersOf>[number], format: ItemFormat): Tree {
  if (!isCell(member)) {
    const children = Object.keys(member).flatMap((key) =>
      membersOf(member, key).map((child) => toTree(key, child, format)),
    );
    // An empty array is a field of its JSON object, and has no element.
    const hasFields = children.length > 0 || (format !== 'xml' && Object.values(member).some(Array.isArray));
    return new Tree(name, children, element(name, children.map(({ xml }) => xml).join('')), undefined, hasFields);
  }
  const isNumber = format !== 'xml' && member?.bare === true;
  const text = member === null || (isNumber && member.text === 'NaN') ? '' : member.text;
  return new Tree(name, [], element(name, text), valueIn(text, isNumber, format));
}

function valueIn(text: string, isNumber: boolean, format: ItemFormat): Value | undefined {
  if (text === '' || text === 'NaN') return undefined;
  if (!isNumber) return { untyped: text, isQuoted: format === 'ndjson' };
  return format === 'avro' && text.includes('.') ? { float: Math.fround(Number(text)) } : toNum(text);
}

function isPresent(member: Member): boolean {
  return !(member instanceof Tree) || member.value !== undefined || member.hasFields;
}

export function valuesOf(members: readonly Member[]): Value[] {
  return members
    .map((member) => (member instanceof Tree ? member.value : member))
    .filter((value) => value !== undefined);
}

/** The members' one number. Undefined unless they have exactly one value, and that is a number. */
export function oneNumber(members: readonly Member[]): Num | undefined {
  const values = valuesOf(members);
  return values.length === 1 ? toNum(values[0]) : undefined;
}

export function aggregateOf(name: Aggregate, members: readonly Member[]): Value | undefined {
  return name === 'count' ? BigInt(members.filter(isPresent).length) : aggregate(name, valuesOf(members));
}

/** Whether a condition holds. The generators make conditions of truth values and nodes only. */
export function holds(condition: Term | undefined, variables: Variables): boolean {
  return !condition || evaluate(condition, variables).some((member) => member !== false && isPresent(member));
}

export function follow(from: readonly Tree[], steps: readonly Step[], variables: Variables = {}): Tree[] {
  if (steps.length === 0) return [...from];
  const [{ name, predicate }, ...rest] = steps;
  const found = from.flatMap(({ children }) =>
    children
      .filter((child) => child.name === name)
      .filter((child, index, siblings) => {
        if (typeof predicate === 'number') return index + 1 === predicate;
        return predicate === 'last()' ? index + 1 === siblings.length : holds(predicate, { ...variables, '.': child });
      }),
  );
  return follow(found, rest, variables);
}

function content(members: readonly Member[]): string {
  const isValue = (index: number): boolean => index >= 0 && !(members[index] instanceof Tree);
  return members
    .map((member, index) => (member instanceof Tree ? member.xml : (isValue(index - 1) ? ' ' : '') + show(member)))
    .join('');
}

function optional(value: Value | undefined): Value[] {
  return value === undefined ? [] : [value];
}

function evaluate(term: Term, variables: Variables): Member[] {
  const of = (operand: Term): Member[] => evaluate(operand, variables);
  switch (term.is) {
    case 'number':
      return optional(toNum(term.text));
    case 'string':
      return [term.text];
    case 'path':
      return follow([variables[term.from]], term.steps, variables);
    case 'arithmetic': {
      const a = oneNumber(of(term.left));
      const b = oneNumber(of(term.right));
      return a === undefined || b === undefined ? [] : optional(calculate(term.operator, a, b));
    }
    case 'comparison': {
      const constant = (['left', 'right'] as const).find((side) => ['number', 'string'].includes(term[side].is));
      const rights = valuesOf(of(term.right));
      return [valuesOf(of(term.left)).some((a) => rights.some((b) => compare(term.operator, a, b, constant)))];
    }
    case 'and':
      return [holds(term.left, variables) && holds(term.right, variables)];
    case 'or':
      return [holds(term.left, variables) || holds(term.right, variables)];
    case 'not':
      return [!holds(term.operand, variables)];
    case 'exists':
    case 'empty':
      return [of(term.operand).some(isPresent) === (term.is === 'exists')];
    case 'aggregate':
      return optional(aggregateOf(term.name, of(term.operand)));
    case 'some':
    case 'every':
    case 'for': {
      const scopes = (of(term.input) as Tree[]).map((member) => ({ ...variables, [term.variable]: member }));
      if (term.is === 'for') return scopes.flatMap((scope) => evaluate(term.body, scope));
      return [scopes[term.is]((scope) => holds(term.body, scope))];
    }
    case 'if':
      return of(holds(term.condition, variables) ? term.then : term.otherwise);
    case 'element': {
      const attribute = term.attribute ? ` a="${content(valuesOf(of(term.attribute)))}"` : '';
      const inside = term.parts.map((part) => content(of(part))).join('');
      return [new Tree(term.name, [], element(term.name, inside, attribute))];
    }
  }
}

export function evaluateItems(query: ItemQuery, items: readonly Fields[], format: ItemFormat): string[] {
  return items
    .map((item) => toTree('photon', item, format))
    .filter((item) => holds(query.predicate, { '.': item }) && holds(query.where, { $p: item }))
    .flatMap((item) => evaluate(query.result, { $p: item }))
    .map((member) => (member instanceof Tree ? member.xml : element('value', show(member))));
}
