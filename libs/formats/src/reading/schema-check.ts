import type { Batch, Field, Shape } from '#batch';
import { suggest } from '#common';
import { errorInRow, type InputError } from './input-error.js';

function namesOf(fields: readonly Field[], kind: Field['kind']): string[] {
  return fields.filter((field) => field.kind === kind).map((field) => field.name);
}

/** Refuses items with names that a schema rules out. Order and counts are not checked, since no query relies on them. */
export class SchemaCheck {
  readonly #passed = new WeakSet<Shape>();
  readonly #indexes = new Map<readonly Field[], Map<string, Field>>();

  constructor(private readonly items: readonly Field[]) {}

  /** Finds the first row that the schema doesn't allow. */
  findRefusal(batch: Batch): { readonly row: number; readonly error: InputError } | undefined {
    for (const [id, shape] of batch.shapes.entries()) {
      const offender = this.#passed.has(shape) ? undefined : this.#check(shape);
      if (offender === undefined) {
        this.#passed.add(shape);
        continue;
      }
      const row = batch.shapeIds.indexOf(id);
      return { row, error: errorInRow(`the schema allows no ${offender}`, batch, row) };
    }
    return undefined;
  }

  #check(shape: Shape): string | undefined {
    const { name, xmlRoot } = shape.label;
    // Items of formats other than XML have no name to go by.
    const candidates = xmlRoot === undefined ? this.items : [this.#find(this.items, shape) ?? []].flat();
    if (candidates.length === 0) return `item "${name}".${suggest(name, namesOf(this.items, 'element'))}`;
    const offenders = candidates.map((item) => this.#findOffender(shape, item));
    return offenders.includes(undefined) ? undefined : offenders[0];
  }

  #findOffender({ children }: Shape, field: Field): string | undefined {
    if (field.open) return undefined;
    for (const child of children) {
      const { kind, name } = child.label;
      if (kind === 'text') continue;
      const match = this.#find(field.children, child);
      const offender = match
        ? this.#findOffender(child, match)
        : `${kind} "${name}" in "${field.name}".${suggest(name, namesOf(field.children, kind))}`;
      if (offender) return offender;
    }
    return undefined;
  }

  #find(fields: readonly Field[], { label }: Shape): Field | undefined {
    let index = this.#indexes.get(fields);
    if (index === undefined) {
      index = new Map(fields.map((field) => [`${field.kind} ${field.name}`, field]));
      this.#indexes.set(fields, index);
    }
    return index.get(`${label.kind} ${label.name}`);
  }
}
