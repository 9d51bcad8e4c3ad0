import { commonType, Shape, type Label, type Outline } from '#batch';
import { INPUT_LIMITS } from '../../limits.js';
import { wantedIn, type Wanted } from '../../reading/wanted.js';
import { labelOfField, UNNAMED } from './labels.js';
import { branchesOf, type AvroType } from './types.js';

/** The limit for one item. Reused types can make more paths than the schema has bytes. */
export const PLACEHOLDERS_MAX = 10_000;

export interface Placeholders {
  readonly shapes: readonly Shape[];
  /** The number of placeholders, with all that are below them. */
  readonly count: number;
}

/** Returns the column type that holds the single values of all a union's branches, if it has any such values. */
export function columnTypeOfUnion(type: AvroType): string | undefined {
  const declared = branchesOf(type).flatMap(({ scalar }) => scalar?.declared ?? []);
  return declared.length > 0 ? declared.reduce(commonType) : undefined;
}

/** Returns the wanted children that an element of this type would have if it weren't null or empty. */
export function placeholdersOf(absent: AvroType, wantedOfAbsent: Wanted): Placeholders {
  /** A recursive type's fields are given once. */
  const above = new Set<AvroType>();
  let count = 0;

  function fieldsOf(record: AvroType, ofRecord: Wanted): Outline[] {
    if (above.has(record) || above.size > INPUT_LIMITS.nesting) return [];
    above.add(record);
    const fields = record.names.flatMap((name, index) => {
      const wanted = wantedIn(ofRecord, name);
      const label = labelOfField(record, index);
      return wanted && label.kind !== 'text' ? outlineOf(label, record.parts[index], wanted) : [];
    });
    above.delete(record);
    return fields;
  }

  /** An array among an array's members has children of its own. */
  function inside(type: AvroType, wanted: Wanted): Outline[] {
    return branchesOf(type).flatMap((branch) => {
      if (branch.encoding === 'array') return outlineOf(UNNAMED, branch, wantedIn(wanted, UNNAMED.name) ?? wanted);
      return branch.encoding === 'record' ? fieldsOf(branch, wanted) : [];
    });
  }

  function outlineOf(label: Label, type: AvroType, wanted: Wanted): Outline[] {
    if (++count > PLACEHOLDERS_MAX) return [];
    const array = branchesOf(type).find(({ encoding }) => encoding === 'array');
    const member = array?.parts[0] ?? type;
    const marks = { placeholder: true, listed: array && true, columnType: columnTypeOfUnion(member) };
    return [{ ...label, ...marks, children: inside(member, wanted) }];
  }

  const shapes = inside(absent, wantedOfAbsent).map((outline) => new Shape(outline));
  return { shapes, count: Math.min(count, PLACEHOLDERS_MAX) };
}
