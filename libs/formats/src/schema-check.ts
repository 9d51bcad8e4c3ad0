import type { Batch, Field, Shape } from '#batch';
import { suggest } from '#plan';
import { InputError } from './input-error.js';

function findStranger({ children }: Shape, field: Field): string | undefined {
  if (field.open) return undefined;
  for (const child of children) {
    const { kind, name } = child.label;
    if (kind === 'text') continue;
    const known = field.children.filter((candidate) => candidate.kind === kind);
    const match = known.find((candidate) => candidate.name === name);
    const stranger = match
      ? findStranger(child, match)
      : `${kind} "${name}" in "${field.name}".${suggest(
          name,
          known.map((other) => other.name),
        )}`;
    if (stranger) return stranger;
  }
  return undefined;
}

/** Refuses items with names that a schema rules out. Order and counts are not checked, since no query relies on them. */
export class SchemaCheck {
  readonly #passed = new WeakSet<Shape>();

  constructor(private readonly items: readonly Field[]) {}

  require(batch: Batch): void {
    batch.shapes.forEach((shape, id) => {
      const stranger = this.#passed.has(shape) ? undefined : this.#check(shape);
      if (stranger === undefined) return void this.#passed.add(shape);
      const [, source, line] = /^(.*?)(?:, line (\d+))?$/s.exec(batch.locate(batch.shapeIds.indexOf(id))) ?? [];
      throw new InputError(`the schema allows no ${stranger}`, {
        source,
        line: line === undefined ? undefined : Number(line),
      });
    });
  }

  #check(shape: Shape): string | undefined {
    const { name, xmlRoot } = shape.label;
    const candidates = this.items.filter((item) => xmlRoot === undefined || item.name === name);
    if (candidates.length === 0)
      return `item "${name}".${suggest(
        name,
        this.items.map((item) => item.name),
      )}`;
    const strangers = candidates.map((item) => findStranger(shape, item));
    return strangers.includes(undefined) ? undefined : strangers[0];
  }
}
