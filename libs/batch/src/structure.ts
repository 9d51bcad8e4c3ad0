import { oncePerObject } from '#common';
import type { Batch } from './batch.js';
import type { Label, Shape } from './shape.js';

/** Records that are keyed by ids have endless paths. Past this many, a node is taken to allow any child. */
const FIELDS_MAX = 10_000;

/** A node that items may have. A recursive DTD makes a cycle of these. */
export interface Field extends Label {
  readonly children: Field[];
  /** Whether the field is an array in at least one item. */
  listed?: boolean;
  /** Whether the field may have any child. */
  open?: boolean;
  /** Whether the field first came in place of a sibling whose name differs only in case, not beside it. */
  isRespelt?: boolean;
}

function countFields(fields: readonly Field[]): number {
  return fields.reduce((sum, field) => sum + 1 + countFields(field.children), 0);
}

const keyOf = oncePerObject(({ kind, name, uri = '', xmlRoot }: Label) => JSON.stringify([kind, name, uri, xmlRoot]));

/** A key that finds a field whatever its case. It can't collide with a `keyOf`, which starts with "[". */
function foldedKeyOf({ kind, name }: Label): string {
  return `${kind} ${name.toLowerCase()}`;
}

function nameOf(node: Shape | Field): string {
  return ('label' in node ? node.label : node).name;
}

/** The paths that have occurred in a stream so far. */
export class Structure {
  readonly #merged = new WeakSet<Shape | Field>();
  readonly #indexes = new Map<readonly Field[], Map<string, Field>>();
  readonly #root: Field;
  #listed: { readonly size: number; readonly items: Field[] } | undefined;
  #size: number;
  #arrays = 0;

  constructor(items: Field[] = []) {
    this.#root = { kind: 'element', name: '', children: items };
    this.#size = countFields(items);
  }

  /** The kinds of items. The array is a new one after each new path at any depth, so it can key a cache. */
  get items(): Field[] {
    if (this.#listed?.size !== this.size) this.#listed = { size: this.size, items: [...this.#root.children] };
    return this.#listed.items;
  }

  /** Adds the paths of a batch. Returns whether one was new. */
  observe(batch: Batch): boolean {
    const before = this.size;
    for (const shape of batch.shapes) {
      if (this.#merged.has(shape)) continue;
      this.#merge(shape, this.#root);
      this.#merged.add(shape);
    }
    return this.size > before;
  }

  /** Adds the paths that were seen elsewhere. Returns whether one was new. */
  absorb(items: readonly Field[]): boolean {
    const before = this.size;
    for (const item of items) this.#merge(item, this.#root);
    return this.size > before;
  }

  /** Like `absorb`, for a schema's paths, which never change and come again with each batch. */
  absorbDeclared(items: readonly Field[]): boolean {
    const fresh = items.filter((item) => !this.#merged.has(item));
    for (const item of fresh) this.#merged.add(item);
    return this.absorb(fresh);
  }

  /** A count that grows with each new path, and with each path that turns out to be an array. */
  get size(): number {
    return this.#size + this.#arrays;
  }

  #merge(node: Shape | Field, parent: Field, siblings: readonly (Shape | Field)[] = []): void {
    const label = 'label' in node ? node.label : node;
    const { kind, name, uri = '', xmlRoot } = label;
    const index = this.#indexOf(parent.children);
    const key = keyOf(label);
    let field = index.get(key);
    if (field === undefined) {
      if (this.#size >= FIELDS_MAX) {
        parent.open = true;
        return;
      }
      field = { kind, name, uri, xmlRoot, children: [] };
      const twin = index.get(foldedKeyOf(label));
      if ('isRespelt' in node || (twin && twin.name !== name && !siblings.some((other) => nameOf(other) === twin.name)))
        field.isRespelt = true;
      parent.children.push(field);
      index.set(key, field).set(foldedKeyOf(label), twin ?? field);
      this.#size++;
    }
    if ('open' in node) field.open = true;
    if ((label.listed || label.array) && !field.listed) {
      field.listed = true;
      this.#arrays++;
    }
    for (const child of node.children) this.#merge(child, field, node.children);
  }

  #indexOf(fields: readonly Field[]): Map<string, Field> {
    let index = this.#indexes.get(fields);
    if (index === undefined) {
      index = new Map(fields.flatMap((field) => [keyOf(field), foldedKeyOf(field)].map((key) => [key, field])));
      this.#indexes.set(fields, index);
    }
    return index;
  }
}
