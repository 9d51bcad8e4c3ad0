import { oncePerObject } from '#common';
import { fingerprint, isWholeStream, keepsAllItems, WHOLE_STREAM, type Clock, type Sieve, type Step } from '#plan';
import { addTerms, atomOf, implies, type Term } from './implication.js';

type Columns = Sieve['columns'];

const keyOf = oncePerObject<Step, string>(fingerprint);

function hasColumn(columns: Columns, wanted: readonly string[]): boolean {
  return columns.some((column) => column.every((name, i) => name === wanted[i]));
}

function hasStep(steps: readonly Step[], wanted: Step): boolean {
  return steps.some((step) => keyOf(step) === keyOf(wanted));
}

function hasClock(clocks: readonly Clock[], { time, step }: Clock): boolean {
  return clocks.some((clock) => atomOf(clock.time).key === atomOf(time).key && clock.step <= step);
}

function join<Part>(
  parts: readonly Part[],
  more: readonly Part[],
  has: (among: readonly Part[], part: Part) => boolean,
): readonly Part[] {
  return more.reduce(
    (kept: readonly Part[], part) => (has(kept, part) ? kept : [...kept.filter((other) => !has([part], other)), part]),
    parts,
  );
}

export function joinColumns(columns: Columns, more: Columns): Columns {
  return join(columns, more, hasColumn);
}

/** Whether `sieve` keeps every item that `need` does, whatever becomes of their columns. */
export function coversItems(sieve: Sieve, need: Sieve): boolean {
  return (
    keepsAllItems(sieve) || (need.steps.every((step) => hasStep(sieve.steps, step)) && implies(need.terms, sieve.terms))
  );
}

/** Whether queries with this need can be answered from what `sieve` lets through. */
export function covers(sieve: Sieve, need: Sieve): boolean {
  return (
    isWholeStream(sieve) ||
    (need.columns.every((column) => hasColumn(sieve.columns, column)) &&
      need.steps.every((step) => hasStep(sieve.steps, step)) &&
      (keepsAllItems(sieve) ||
        (need.clocks.every((clock) => hasClock(sieve.clocks, clock)) && implies(need.terms, sieve.terms))))
  );
}

/** A sieve that covers both. `size` guides the merging of terms, if there are too many. */
export function unite(a: Sieve, b: Sieve, size?: (term: Term) => number): Sieve {
  const sieve = {
    terms: addTerms(a.terms, b.terms, size),
    columns: joinColumns(a.columns, b.columns),
    steps: join(a.steps, b.steps, hasStep),
    clocks: join(a.clocks, b.clocks, hasClock),
  };
  return isWholeStream(sieve) ? WHOLE_STREAM : sieve;
}
