import { roundedToFloat32 } from '#batch';
import { oncePerObject } from '#common';
import { fingerprint, ITEM, mapOperands, partsOf, type ComparisonOperator, type Expr, type ExprOf } from '#plan';
import { encloses } from '#sky';
import { skyTestOf, type SkyTest } from './sky-tests.js';

/** Tests that must all hold. */
export type Term = readonly Expr[];

/** More terms would cost more to test than they save. */
const TERMS_MAX = 32;
/** Larger tests, and those past this number in a term, are left to the query itself. */
const TEST_PARTS_MAX = 200;
const TESTS_MAX = 32;
const MIRRORED = { '=': '=', '!=': '!=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' } as const;

/** A test, and if it compares something with a number, its parts. */
interface Atom {
  readonly key: string;
  /** If it keeps a position to a fixed part of the sky. */
  readonly sky?: SkyTest;
  readonly bound?: {
    readonly subject: Expr;
    readonly subjectKey: string;
    readonly operator: ComparisonOperator;
    readonly value: number;
  };
}

/** The tests that an IN list becomes have one subject, and so share this text. */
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

/** Whether every number that is `known` to `a` is `wanted` to `b`. Beside a 32-bit float, two close bounds are one. */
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

/** SQL's NOT says that no member of an array passes a comparison. If none passes a wide one, none passes a narrow one. */
function isNegation(test: Expr): test is ExprOf<'call'> {
  return (
    test.kind === 'call' && test.name === 'not' && test.operands[0].kind === 'compare' && !atomOf(test.operands[0]).sky
  );
}

/**
 * Tests are never combined: a path may have several values, and then `a >= 1 and a <= 1` holds without `a = 1`.
 * Nor is one turned into its opposite, since a missing value fails both `a < 1` and `a >= 1`.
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

function termImplies(known: Term, wanted: Term): boolean {
  return wanted.every((test) => known.some((candidate) => testImplies(candidate, test)));
}

/** True only if every item that passes one of the `known` terms passes one of the `wanted`. When in doubt, false. */
export function implies(known: readonly Term[], wanted: readonly Term[]): boolean {
  return known.every((term) => wanted.some((other) => termImplies(term, other)));
}

/** Keeps the first of those that stand for each other. */
function without<Part>(parts: readonly Part[], isMadeNeedlessBy: (part: Part, other: Part) => boolean): Part[] {
  return parts.reduce<Part[]>(
    (kept, part) =>
      kept.some((other) => isMadeNeedlessBy(part, other))
        ? kept
        : [...kept.filter((other) => !isMadeNeedlessBy(other, part)), part],
    [],
  );
}

function tidyTerm(term: Term): Term {
  return without(term, (test, other) => testImplies(other, test)).slice(0, TESTS_MAX);
}

/** The narrowest term, made of their own tests, that both imply. */
function hull(a: Term, b: Term): Term {
  const withBounds = (test: Expr): Expr[] =>
    test.kind === 'compare' && test.operator === '=' && atomOf(test).bound
      ? [test, { ...test, operator: '>=' }, { ...test, operator: '<=' }]
      : [test, ...(atomOf(test).sky?.bounds ?? [])];
  return tidyTerm([...a, ...b].flatMap(withBounds).filter((test) => termImplies(a, [test]) && termImplies(b, [test])));
}

/** Adds terms. Past the limit, a new one is merged with the term to which that adds the least `size`. */
export function addTerms(
  terms: readonly Term[],
  more: readonly Term[],
  size: (term: Term) => number = (term) => -term.length,
): readonly Term[] {
  return more.reduce((kept: readonly Term[], term) => {
    if (implies([term], kept)) return kept;
    const others = kept.filter((other) => !termImplies(other, term));
    if (others.length < TERMS_MAX) return [...others, term];
    const merges = others.map((other) => hull(other, term));
    const growths = merges.map((merged, i) => size(merged) - size(others[i]));
    const merged = merges[growths.indexOf(Math.min(...growths))];
    return [...others.filter((other) => !termImplies(other, merged)), merged];
  }, terms);
}

/** A sieve passes the items that spell a plain path otherwise, so it can take the path as SQL and WXQuery both may mean it. */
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

/** With a constant on the right, with names in one spelling, and without its place in the query's text. */
export function normalizeTest(test: Expr): Expr {
  if (test.kind !== 'compare') return normalize(test);
  const isMirrored = test.left.kind === 'literal' && test.right.kind !== 'literal';
  const normal = isMirrored ? { ...test, operator: MIRRORED[test.operator], left: test.right, right: test.left } : test;
  return { ...(normalize({ ...normal, left: ITEM }) as typeof normal), left: normalizeSubject(normal.left) };
}

/** Gives the terms of `left and right`. If those would be too many, `right` is left out, which passes more items. */
function multiply(left: readonly Term[], right: readonly Term[]): readonly Term[] {
  if (left.length * right.length > TERMS_MAX) return left;
  const products = left.flatMap((a) => right.map((b) => tidyTerm([...a, ...b])));
  return addTerms([], products);
}

/** Terms of which at least one holds whenever the predicate does. Tests that aren't `isUsable` are taken to hold. */
export function termsOf(predicate: Expr, isUsable: (test: Expr) => boolean = () => true): readonly Term[] {
  const termsOfPart = (part: Expr): readonly Term[] => termsOf(part, isUsable);
  if (predicate.kind === 'or') return addTerms([], predicate.operands.flatMap(termsOfPart));
  if (predicate.kind === 'and') return predicate.operands.map(termsOfPart).reduce(multiply, [[]]);
  if (predicate.kind === 'compare' && predicate.right.kind === 'sequence' && predicate.right.operands.length > 0)
    return termsOfPart({ kind: 'or', operands: predicate.right.operands.map((right) => ({ ...predicate, right })) });
  return [partsOf(predicate) <= TEST_PARTS_MAX && isUsable(predicate) ? [normalizeTest(predicate)] : []];
}
