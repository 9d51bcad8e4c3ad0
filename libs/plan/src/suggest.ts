import { distance } from 'fastest-levenshtein';

/** A sentence to append to "no such name": the nearest known name, or else what there is to choose from. */
export function suggest(name: string, known: Iterable<string>): string {
  const candidates = [...new Set(known)];
  const wanted = name.toLowerCase();
  const gap = (candidate: string): number => distance(wanted, candidate.toLowerCase());
  const [nearest] = candidates.toSorted((a, b) => gap(a) - gap(b));
  if (nearest === undefined) return '';
  if (gap(nearest) <= Math.max(2, Math.max(name.length, nearest.length) / 2)) return ` Did you mean "${nearest}"?`;
  const extended = candidates.find((candidate) => candidate.toLowerCase().includes(wanted));
  if (extended !== undefined) return ` Did you mean "${extended}"?`;
  const shown = candidates.slice(0, 8);
  return ` Known: ${shown.join(', ')}${candidates.length > shown.length ? ', ...' : '.'}`;
}
