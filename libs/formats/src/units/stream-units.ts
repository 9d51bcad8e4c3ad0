import { Shape, writtenName, type Field } from '#batch';
import { oncePerObject } from '#common';
import { conversionFactor, statedUnit } from '#sky';
import { InputError } from '../reading/input-error.js';
import type { ParsedPart } from '../reading/part.js';
import { EVERYTHING, wantedIn, type Wanted } from '../reading/wanted.js';

export const DECLARATIONS_MAX = 4000;
/** A hub keeps the declarations in its metastore, so longer names and units are cut. */
const CHARACTERS_MAX = 200;

/** The unit or the frame that items declare for a column. */
export interface UnitDeclaration {
  /** The path in lower case, as SQL finds it, unless an item has two columns that differ only in case. */
  readonly key: string;
  readonly path: string;
  readonly aspect: 'unit' | 'frame';
  readonly value: string;
}

type Node = Shape | Field;

function hasDeclaration(node: Node): boolean {
  const { unit, coordinateSystem } = node instanceof Shape ? node.label : node;
  return unit !== undefined || coordinateSystem !== undefined || node.children.some(hasDeclaration);
}

/** The answer is cached, because most items declare nothing and their shapes come again and again. */
const declaresAnything = oncePerObject(hasDeclaration);

function declarationsBelow(parent: Node, wanted: Wanted, above = { key: '', path: '' }): UnitDeclaration[] {
  const labelled = new Map<string, Node>();
  for (const child of parent.children) {
    const name = writtenName(child instanceof Shape ? child.label : child);
    // The members of an array all declare the same.
    if (!labelled.has(name)) labelled.set(name, child);
  }
  const spellings = new Map<string, number>();
  for (const name of labelled.keys()) spellings.set(name.toLowerCase(), (spellings.get(name.toLowerCase()) ?? 0) + 1);
  return [...labelled].flatMap(([name, child]) => {
    const label = child instanceof Shape ? child.label : child;
    const inside = label.kind === 'text' ? undefined : wantedIn(wanted, label.name);
    if (!inside) return [];
    const step = spellings.get(name.toLowerCase()) === 1 ? name.toLowerCase() : name;
    const column = { key: (above.key + step).slice(-CHARACTERS_MAX), path: (above.path + name).slice(-CHARACTERS_MAX) };
    const unit = statedUnit(label.unit)?.slice(0, CHARACTERS_MAX);
    const frame = label.coordinateSystem && (label.frame ?? 'ICRS').slice(0, CHARACTERS_MAX);
    return [
      ...(unit ? [{ ...column, aspect: 'unit', value: unit } as const] : []),
      ...(frame ? [{ ...column, aspect: 'frame', value: frame } as const] : []),
      ...declarationsBelow(child, inside, { key: `${column.key}/`, path: `${column.path}/` }),
    ];
  });
}

function describeConflict({ path, aspect, value }: UnitDeclaration, held: string, origin: string): string {
  const advice =
    aspect === 'unit'
      ? 'A typed stream converts values to the units of its columns. To take them as they are, give the option units=ignore.'
      : 'Convert the positions first. To take them as they are, give the option frames=ignore.';
  return `the column "${path}" has the ${aspect} ${value}, but in ${origin} it has the ${aspect} ${held}. ${advice}`;
}

/** The units and frames of a stream's columns. The first that is declared holds, and one that disagrees is refused. */
export class StreamUnits {
  readonly #held = new Map<string, { readonly declaration: UnitDeclaration; readonly origin: string }>();
  readonly #seen = new WeakSet<Node>();

  /** Only the declarations of the wanted columns are compared. */
  constructor(private readonly wanted: Wanted = EVERYTHING) {}

  get isEmpty(): boolean {
    return this.#held.size === 0;
  }

  get declarations(): UnitDeclaration[] {
    return [...this.#held.values()].map(({ declaration }) => declaration);
  }

  /** Adds what a part's items declare. Throws an InputError that blames `source` if they disagree. */
  observe({ batch, fields = [] }: Pick<ParsedPart, 'batch' | 'fields'>, source: string): void {
    for (const item of batch.length === 0 ? [] : [...batch.shapes, ...fields]) {
      if (!declaresAnything(item) || this.#seen.has(item)) continue;
      this.add(declarationsBelow(item, this.wanted), source);
      this.#seen.add(item);
    }
  }

  /** Returns the declarations that are new. Throws an InputError that blames `source` if one disagrees. */
  findNew(declarations: readonly UnitDeclaration[], source: string): UnitDeclaration[] {
    const fresh = declarations.filter((declaration) => {
      const { aspect, key, value } = declaration;
      const held = this.#held.get(`${aspect} ${key}`);
      if (!held) return true;
      const first = held.declaration.value;
      if (aspect === 'unit' ? conversionFactor(value, first) === 1 : value === first) return false;
      throw new InputError(describeConflict(declaration, first, held.origin), { source });
    });
    if (this.#held.size + fresh.length > DECLARATIONS_MAX)
      throw new InputError(`a stream's columns can declare at most ${DECLARATIONS_MAX} units and frames.`, { source });
    return fresh;
  }

  /** Adds declarations. `origin` is the name that later refusals give the place that they came from. */
  add(declarations: readonly UnitDeclaration[], source: string, origin = source): void {
    for (const declaration of this.findNew(declarations, source))
      this.#held.set(`${declaration.aspect} ${declaration.key}`, { declaration, origin });
  }
}

/** Asks a stream to accept these declarations. It throws an InputError that blames `source` if the stream refuses. */
export type AdmitUnits = (declarations: readonly UnitDeclaration[], source: string) => Promise<void>;

/** Passes the parts on, and once all have been read asks their stream to accept what they declare. */
export async function* admitted(
  parts: AsyncIterable<ParsedPart>,
  source: string,
  admit: AdmitUnits,
): AsyncGenerator<ParsedPart> {
  const units = new StreamUnits();
  for await (const part of parts) {
    units.observe(part, source);
    yield part;
  }
  await admit(units.declarations, source);
}
