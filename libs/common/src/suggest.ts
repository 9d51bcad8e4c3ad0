import { distance } from 'fastest-levenshtein';

/** Comparing takes the product of two lengths, so only this much of a name is compared. */
const COMPARED_CHARACTERS_MAX = 100;

/** A sentence to append to "no such name": the nearest known name, or else what there is to choose from. */
export function suggest(name: string, known: Iterable<string>): string {
  const candidates = [...new Set(known)];
  const wanted = name.toLowerCase();
  const start = (text: string): string => text.slice(0, COMPARED_CHARACTERS_MAX).toLowerCase();
  const gaps = candidates.map((candidate) => distance(start(name), start(candidate)));
  const gap = gaps.reduce((least, other) => Math.min(least, other), Infinity);
  const nearest = candidates.at(gaps.indexOf(gap));
  if (nearest === undefined) return '';
  if (gap <= Math.max(2, Math.max(start(name).length, start(nearest).length) / 2)) return ` Did you mean "${nearest}"?`;
  const extended = candidates.find((candidate) => candidate.toLowerCase().includes(wanted));
  if (extended !== undefined) return ` Did you mean "${extended}"?`;
  const shown = candidates.slice(0, 8);
  return ` Known: ${shown.join(', ')}${candidates.length > shown.length ? ', ...' : '.'}`;
}
