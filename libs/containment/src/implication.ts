import { roundedToFloat32 } from '#batch';
import { oncePerObject } from '#common';
import { fingerprint, ITEM, mapOperands, partsOf, type ComparisonOperator, type Expr, type ExprOf } from '#plan';
import { encloses } from '#sky';
import { skyTestOf, type SkyTest } from './sky-tests.js';

/** A term of a sieve: a list of tests that must all hold. */
export type SieveTerm = readonly Expr[];

/** A sieve has at most this many terms. More would cost more to test than they save. */
const TERMS_MAX = 32;
/** Larger tests, and the tests past TESTS_MAX in a term, are left to the query's own filter. */
const TEST_PARTS_MAX = 200;
const TESTS_MAX = 32;
const MIRRORED = { '=': '=', '!=': '!=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' } as const;

/** What implication needs to know of one test. `bound` is present if the test compares a subject with a number. */
interface Atom {
  readonly key: string;
  /** This is present if the test confines a position to a fixed part of the sky. */
  readonly sky?: SkyTest;
  readonly bound?: {
    readonly subject: Expr;
    readonly subjectKey: string;
    readonly operator: ComparisonOperator;
    readonly value: number;
  };
}

/** The key is cached, since all the tests that an IN list becomes have the same subject. */
const subjectKeyOf = oncePerObject<Expr, string>(fingerprint);

export const atomOf = oncePerObject((test: Expr): Atom => {
  const sky = skyTestOf(test);
  if (test.kind !== 'compare' || test.right.kind !== 'literal') return { key: fingerprint(test), sky };
  const { left: subject, ...comparison } = test;
  const { operator } = test;
  const { value } = test.right;
  const subjectKey = subjectKeyOf(subject);
  const isBound = typeof value === 'number' && Number.isFinite(value);
  const bound = isBound ? { subject, subjectKey, operator, value } : undefined;
  return { key: subjectKey + fingerprint(comparison), sky, bound };
});

/** Whether `x known a` implies `x wanted b`. It must also hold for 32-bit floats, where two close bounds are equal. */
function boundImplies(known: ComparisonOperator, a: number, wanted: ComparisonOperator, b: number): boolean {
  return (
    exactBoundImplies(known, a, wanted, b) && exactBoundImplies(known, roundedToFloat32(a), wanted, roundedToFloat32(b))
  );
}

function exactBoundImplies(known: ComparisonOperator, a: number, wanted: ComparisonOperator, b: number): boolean {
  const isAbove = known === '>' ? a >= b : (known === '>=' || known === '=') && a > b;
  const isBelow = known === '<' ? a <= b : (known === '<=' || known === '=') && a < b;
  if (a === b && (known === wanted || (known === '=' && wanted.length === 2 && wanted !== '!='))) return true;
  return wanted === '!=' ? isAbove || isBelow : wanted[0] === '>' ? isAbove : wanted[0] === '<' && isBelow;
}

/** SQL's NOT says that no member of an array passes a comparison. If none passes a wide one, none passes a narrower. */
function isNegation(test: Expr): test is ExprOf<'call'> {
  return (
    test.kind === 'call' && test.name === 'not' && test.operands[0].kind === 'compare' && !atomOf(test.operands[0]).sky
  );
}

/**
 * Whether one test implies another. Tests are never combined: a path may have several values, and then `a >= 1 and a <=
 * 1` holds without `a = 1`. Nor are they negated, since a missing value fails both `a < 1` and `a >= 1`.
 */
function testImplies(known: Expr, wanted: Expr): boolean {
  if (isNegation(known) && isNegation(wanted)) return testImplies(wanted.operands[0], known.operands[0]);
  const a = atomOf(known);
  const b = atomOf(wanted);
  if (a.sky && b.sky && a.sky.positionKey === b.sky.positionKey && encloses(b.sky.area, a.sky.area)) return true;
  if (a.sky && !b.sky && b.bound && a.sky.bounds.some((bound) => testImplies(bound, wanted))) return true;
  if (!a.bound || !b.bound) return a.key === b.key;
  return (
    boundImplies(a.bound.operator, a.bound.value, b.bound.operator, b.bound.value) &&
    a.bound.subjectKey === b.bound.subjectKey
  );
}

function termImplies(known: SieveTerm, wanted: SieveTerm): boolean {
  return wanted.every((test) => known.some((candidate) => testImplies(candidate, test)));
}

/** Whether each item that passes one of the `known` terms is sure to pass one of the `wanted`. In doubt it says no. */
export function implies(known: readonly SieveTerm[], wanted: readonly SieveTerm[]): boolean {
  return known.every((term) => wanted.some((other) => termImplies(term, other)));
}

/** Adds parts to a list, and drops those that another makes needless. Of equivalent parts, the first is kept. */
export function addNeeded<Part>(
  parts: readonly Part[],
  more: readonly Part[],
  isMadeNeedlessBy: (part: Part, other: Part) => boolean,
): readonly Part[] {
  for (const part of more) {
    if (parts.some((other) => isMadeNeedlessBy(part, other))) continue;
    parts = [...parts.filter((other) => !isMadeNeedlessBy(other, part)), part];
  }
  return parts;
}

function tidyTerm(term: SieveTerm): SieveTerm {
  return addNeeded([], term, (test, other) => testImplies(other, test)).slice(0, TESTS_MAX);
}

/** Gives the narrowest term that both terms imply and that is made of their own tests. */
function hull(a: SieveTerm, b: SieveTerm): SieveTerm {
  const withBounds = (test: Expr): Expr[] =>
    test.kind === 'compare' && test.operator === '=' && atomOf(test).bound
      ? [test, { ...test, operator: '>=' }, { ...test, operator: '<=' }]
      : [test, ...(atomOf(test).sky?.bounds ?? [])];
  return tidyTerm([...a, ...b].flatMap(withBounds).filter((test) => termImplies(a, [test]) && termImplies(b, [test])));
}

/** Adds terms to a list. Past the limit, a new term is merged with the old one whose `size` that increases least. */
export function addTerms(
  terms: readonly SieveTerm[],
  more: readonly SieveTerm[],
  size: (term: SieveTerm) => number = (term) => -term.length,
): readonly SieveTerm[] {
  return more.reduce((kept: readonly SieveTerm[], term) => {
    if (implies([term], kept)) return kept;
    const others = kept.filter((other) => !termImplies(other, term));
    if (others.length < TERMS_MAX) return [...others, term];
    const merges = others.map((other) => hull(other, term));
    const growths = merges.map((merged, i) => size(merged) - size(others[i]));
    const merged = merges[growths.indexOf(Math.min(...growths))];
    return [...others.filter((other) => !termImplies(other, merged)), merged];
  }, terms);
}

/** Drops `anyCase` from plain paths, so that SQL and WXQuery share sieves. A sieve passes other spellings anyway. */
function inOneSpelling(expr: Expr): Expr {
  const isPlain =
    expr.kind === 'path' && expr.input.kind === 'item' && expr.steps.every(({ predicates }) => predicates.length === 0);
  return isPlain
    ? { ...expr, steps: expr.steps.map((step) => ({ ...step, anyCase: undefined })) }
    : mapOperands(expr, inOneSpelling);
}

function normalize(expr: Expr): Expr {
  const json = JSON.stringify(inOneSpelling(expr), (key, value: unknown) => (key === 'at' ? undefined : value));
  return JSON.parse(json) as Expr;
}

const normalizeSubject = oncePerObject(normalize);

/** Rewrites a test with its constant on the right, with names in one spelling, and without its location in the text. */
export function normalizeTest(test: Expr): Expr {
  if (test.kind !== 'compare') return normalize(test);
  const isMirrored = test.left.kind === 'literal' && test.right.kind !== 'literal';
  const normal = isMirrored ? { ...test, operator: MIRRORED[test.operator], left: test.right, right: test.left } : test;
  return { ...(normalize({ ...normal, left: ITEM }) as typeof normal), left: normalizeSubject(normal.left) };
}

/** Gives the terms of `left and right`. If those would be too many, `right` is left out, which passes more items. */
function multiply(left: readonly SieveTerm[], right: readonly SieveTerm[]): readonly SieveTerm[] {
  if (left.length * right.length > TERMS_MAX) return left;
  const products = left.flatMap((a) => right.map((b) => tidyTerm([...a, ...b])));
  return addTerms([], products);
}

/** Gives terms of which at least one holds whenever the predicate does. Tests that fail `isUsable` count as true. */
export function termsOf(predicate: Expr, isUsable: (test: Expr) => boolean = () => true): readonly SieveTerm[] {
  const termsOfPart = (part: Expr): readonly SieveTerm[] => termsOf(part, isUsable);
  if (predicate.kind === 'or') return addTerms([], predicate.operands.flatMap(termsOfPart));
  if (predicate.kind === 'and') return predicate.operands.map(termsOfPart).reduce(multiply, [[]]);
  if (predicate.kind === 'compare' && predicate.right.kind === 'sequence' && predicate.right.operands.length > 0)
    return termsOfPart({ kind: 'or', operands: predicate.right.operands.map((right) => ({ ...predicate, right })) });
  return [partsOf(predicate) <= TEST_PARTS_MAX && isUsable(predicate) ? [normalizeTest(predicate)] : []];
}
