import { oncePerObject } from '#common';
import { fingerprint, isWholeStream, keepsAllItems, WHOLE_STREAM, type Clock, type Sieve, type PathStep } from '#plan';
import { addNeeded, addTerms, atomOf, implies, type SieveTerm } from './implication.js';

type Columns = Sieve['columns'];

const keyOf = oncePerObject<PathStep, string>(fingerprint);

function isInside(wanted: readonly string[], column: readonly string[]): boolean {
  return column.every((name, i) => name === wanted[i]);
}

function isSameStep(a: PathStep, b: PathStep): boolean {
  return keyOf(a) === keyOf(b);
}

function isServedBy({ time, step }: Clock, clock: Clock): boolean {
  return atomOf(clock.time).key === atomOf(time).key && clock.step <= step;
}

function hasAll<Part>(parts: readonly Part[], wanted: readonly Part[], fits: (a: Part, b: Part) => boolean): boolean {
  return wanted.every((own) => parts.some((part) => fits(own, part)));
}

export function joinColumns(columns: Columns, more: Columns): Columns {
  return addNeeded(columns, more, isInside);
}

/** Whether `sieve` keeps every item that `need` does, whatever becomes of their columns. */
export function coversItems(sieve: Sieve, need: Sieve): boolean {
  return keepsAllItems(sieve) || (hasAll(sieve.steps, need.steps, isSameStep) && implies(need.terms, sieve.terms));
}

/** Whether queries with this need can be answered from what `sieve` lets through. */
export function covers(sieve: Sieve, need: Sieve): boolean {
  if (isWholeStream(sieve)) return true;
  if (!hasAll(sieve.columns, need.columns, isInside) || !hasAll(sieve.steps, need.steps, isSameStep)) return false;
  return keepsAllItems(sieve) || (hasAll(sieve.clocks, need.clocks, isServedBy) && implies(need.terms, sieve.terms));
}

/** Gives a sieve that covers both sieves. `size` guides the merging of terms, if there are too many. */
export function unite(a: Sieve, b: Sieve, size?: (term: SieveTerm) => number): Sieve {
  const sieve = {
    terms: addTerms(a.terms, b.terms, size),
    columns: joinColumns(a.columns, b.columns),
    steps: addNeeded(a.steps, b.steps, isSameStep),
    clocks: addNeeded(a.clocks, b.clocks, isServedBy),
  };
  return isWholeStream(sieve) ? WHOLE_STREAM : sieve;
}
