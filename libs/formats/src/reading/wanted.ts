import type { Field } from '#batch';
import type { FieldsRead } from '#plan';

/** The fields that are in use, as a tree of names. A reader may leave out the others. Readers cache by its identity. */
export interface Wanted {
  /** By name in lower case, since SQL's names may match in any case. Undefined if everything below is in use. */
  readonly below?: ReadonlyMap<string, Wanted>;
}

/** Lets a document's batch lack the fields that aren't wanted. */
export interface FieldChoice {
  readonly wanted: Wanted;
  /** Gets what a Part has as its `fields`. */
  onFields(fields: readonly Field[]): void;
}

interface Growing {
  below?: Map<string, Growing>;
}

export const EVERYTHING: Wanted = {};
export const NOTHING: Wanted = { below: new Map() };

/** Undefined if that field is not in use. */
export function wantedIn(wanted: Wanted, name: string): Wanted | undefined {
  return wanted.below ? wanted.below.get(name.toLowerCase()) : wanted;
}

/** What queries with these needs read. A leading step may turn out to name a field, which is then wanted whole. */
export function wantedBy(needs: Iterable<FieldsRead>): Wanted {
  const root: Growing = { below: new Map() };
  for (const { columns, steps } of needs) {
    for (const column of [...columns, ...steps.flatMap(({ name }) => (name === undefined ? [] : [[name]]))]) {
      let node = root;
      for (const name of column.map((own) => own.toLowerCase())) {
        if (!node.below) break;
        const child = node.below.get(name) ?? { below: new Map() };
        node.below.set(name, child);
        node = child;
      }
      node.below = undefined;
    }
  }
  return root.below ? root : EVERYTHING;
}

/** Whether `wide` has every field that `narrow` has. */
export function covers(wide: Wanted, narrow: Wanted): boolean {
  if (!wide.below || wide === narrow) return true;
  if (!narrow.below) return false;
  return [...narrow.below].every(([name, own]) => {
    const other = wide.below?.get(name);
    return other !== undefined && covers(other, own);
  });
}

/** The fields that either has. It is one of the two if that has them all, so that readers keep their caches. */
export function unionOf(a: Wanted, b: Wanted): Wanted {
  if (covers(a, b)) return a;
  if (covers(b, a)) return b;
  const below = new Map(a.below);
  for (const [name, own] of b.below ?? []) below.set(name, unionOf(below.get(name) ?? own, own));
  return { below };
}
