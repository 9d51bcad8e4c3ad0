import type { Field } from '#batch';
import type { FieldsRead } from '#plan';

/** The fields that are in use, as a tree of names. A reader may leave out the others. Readers cache by its identity. */
export interface Wanted {
  /** The wanted children by name in lower case, since SQL's names match in any case. Undefined means all of them. */
  readonly below?: ReadonlyMap<string, Wanted>;
}

/** Lets a document's batch lack the fields that aren't wanted. */
export interface FieldChoice {
  readonly wanted: Wanted;
  /** Called with all the paths that the items can have, like `fields` of a part. */
  onFields(fields: readonly Field[]): void;
}

interface MutableWanted {
  below?: Map<string, MutableWanted>;
}

export const EVERYTHING: Wanted = {};
export const NOTHING: Wanted = { below: new Map() };

/** Returns what is wanted of the child with this name, or undefined if that child is not in use. */
export function wantedIn(wanted: Wanted, name: string): Wanted | undefined {
  return wanted.below ? wanted.below.get(name.toLowerCase()) : wanted;
}

/** Returns the fields that these queries read. A leading step may turn out to name a field, so it is wanted whole. */
export function wantedBy(needs: Iterable<FieldsRead>): Wanted {
  const root: MutableWanted = { below: new Map() };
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

/** Returns the fields that either has. If one covers the other, it is returned, so that readers keep their caches. */
export function unionOf(a: Wanted, b: Wanted): Wanted {
  if (covers(a, b)) return a;
  if (covers(b, a)) return b;
  const below = new Map(a.below);
  for (const [name, own] of b.below ?? []) below.set(name, unionOf(below.get(name) ?? own, own));
  return { below };
}
