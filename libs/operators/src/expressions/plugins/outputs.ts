import {
  formatNumeric,
  isNumeric,
  Shape,
  shapeOf,
  writtenName,
  type ByteWriter,
  type Cells,
  type Label,
  type Outline,
  type ValueType,
} from '#batch';
import type { PluginTuple, PluginScalar, Signature, PluginSlot, OutputTarget } from '#plan';

/** Lists of many different lengths make as many layouts, so the cache for each shape is limited. */
const LAYOUTS_MAX = 1000;

/** The column type for each type of a plugin's output. */
export const TYPES_OF_SLOTS = {
  number: 'float64',
  integer: 'int64',
  long: 'int64',
  string: 'string',
  boolean: 'boolean',
  item: undefined,
};

/**
 * The shape of an item with a plugin's outputs in it, and where each of its cells comes from. A source of 0 or more is
 * a cell of the item, -1 is the first output value, -2 the second, and so on.
 */
interface OutputLayout {
  readonly shape: Shape;
  readonly sources: Int32Array;
}

interface MutableNode {
  readonly label: Label;
  children: MutableNode[];
  readonly source?: number;
  readonly isAdded?: boolean;
}

function mutableCopyOf({ label, withPlaceholders, firstCell }: Shape): MutableNode {
  const hasCell = label.kind !== 'element' && !label.placeholder;
  return { label, children: withPlaceholders.map(mutableCopyOf), source: hasCell ? firstCell : undefined };
}

function labelOf(name: string, slot: PluginSlot, listed: boolean): Label {
  const columnType = TYPES_OF_SLOTS[slot.type];
  if (name.startsWith('@')) return { kind: 'attribute', name: name.slice(1), columnType };
  return { kind: 'element', name, columnType, unit: slot.unit, listed: listed || undefined };
}

function leafOf(label: Label, { type }: PluginSlot, source: number): MutableNode {
  const valueType: ValueType = type === 'string' || type === 'boolean' ? type : 'number';
  if (label.kind === 'attribute') return { label: { ...label, type: valueType }, children: [], source, isAdded: true };
  const text: MutableNode = { label: { kind: 'text', name: '', type: valueType }, children: [], source };
  return { label, children: [text], isAdded: true };
}

/** A placeholder for an output that is an empty list, or for a member that the list lacks. */
function placeholderOf({ listed, ...label }: Label): MutableNode {
  return { label: { ...label, array: listed, placeholder: true }, children: [], isAdded: true };
}

/** Puts leaves at a path, in place of what the item had there. Missing elements on the way are created. */
function insert(
  parent: MutableNode,
  [name, ...rest]: readonly string[],
  leaves: readonly MutableNode[],
  isFirst: boolean,
): void {
  const isNamed = ({ label }: MutableNode): boolean => writtenName(label) === name;
  const known =
    rest.length > 0 ? parent.children.find((child) => isNamed(child) && !child.label.placeholder) : undefined;
  if (known) return insert(known, rest, leaves, isFirst);
  const holder: MutableNode = { label: { kind: 'element', name }, children: [], isAdded: true };
  if (rest.length > 0) insert(holder, rest, leaves, isFirst);
  const added = rest.length > 0 ? [holder] : leaves;
  const kept = parent.children.filter((child) => child.isAdded || !isNamed(child));
  const all = isFirst ? [...added, ...kept] : [...kept, ...added];
  const isAttribute = ({ label }: MutableNode): boolean => label.kind === 'attribute';
  parent.children = [...all.filter(isAttribute), ...all.filter((child) => !isAttribute(child))];
}

/** Works out, once for each shape, where a plugin's outputs go in an item. */
export class OutputLayouts {
  readonly #hasLists: boolean;
  readonly #fresh: Shape;
  readonly #known = new WeakMap<Shape, Map<string, OutputLayout>>();

  constructor(
    private readonly signature: Signature,
    private readonly targets: readonly OutputTarget[],
  ) {
    this.#hasLists = signature.outputs.some(({ list }) => list);
    this.#fresh = new Shape({ kind: 'element', name: signature.name });
  }

  /** The layout for these output values. Without an item they go into a new one, and without values it is unchanged. */
  of(values: PluginTuple | undefined, item = this.#fresh): OutputLayout {
    const key = values ? this.#keyOf(values) : 'bare';
    let byKey = this.#known.get(item);
    if (!byKey || byKey.size > LAYOUTS_MAX) this.#known.set(item, (byKey = new Map<string, OutputLayout>()));
    let layout = byKey.get(key);
    if (!layout) byKey.set(key, (layout = this.#layOut(values, item)));
    return layout;
  }

  /** Lists the output values in the order in which a layout's sources count them. */
  flatten(values: PluginTuple = []): readonly PluginScalar[] {
    if (!this.#hasLists) return values as readonly PluginScalar[];
    if (values.length === 1 && Array.isArray(values[0])) return values[0] as readonly PluginScalar[];
    return ([] as PluginScalar[]).concat(...values);
  }

  /** The layout depends on the values only through the lengths of their lists, so those are the key. */
  #keyOf(values: PluginTuple): string {
    let key = '';
    if (this.#hasLists) for (const value of values) key += `${Array.isArray(value) ? value.length : 1},`;
    return key;
  }

  #layOut(values: PluginTuple | undefined, item: Shape): OutputLayout {
    const root = mutableCopyOf(item);
    const lengths = (values ?? []).map((value) => (Array.isArray(value) ? value.length : 1));
    for (const { output, member, path, isFirst = false } of values ? this.targets : []) {
      const slot = this.signature.outputs[output];
      const first = lengths.slice(0, output).reduce((sum, length) => sum + length, 0);
      const members = Array.from({ length: lengths[output] }, (_, i) => i).filter((i) => i === (member ?? i));
      const label = labelOf(path[path.length - 1], slot, slot.list === true && member === undefined);
      const leaves = members.map((i) => leafOf(label, slot, -1 - first - i));
      insert(root, path, leaves.length > 0 ? leaves : [placeholderOf(label)], isFirst);
    }
    const sources: number[] = [];
    const outlineOf = ({ label, children, source }: MutableNode): Outline => {
      if (source !== undefined) sources.push(source);
      return { ...label, children: children.map(outlineOf) };
    };
    return { shape: shapeOf(outlineOf(root)), sources: Int32Array.from(sources) };
  }
}

/** A view of items and output values through their layouts. A base is the number of a row that was added. */
export class OutputCells implements Cells {
  readonly #sources: Int32Array[] = [];
  readonly #values: (readonly PluginScalar[])[] = [];
  readonly #itemBases: number[] = [];

  constructor(private readonly items: Cells) {}

  /** Adds a row, and returns its base. */
  add({ sources }: OutputLayout, values: readonly PluginScalar[], itemBase = 0): number {
    this.#values.push(values);
    this.#itemBases.push(itemBase);
    return this.#sources.push(sources) - 1;
  }

  number(base: number, cell: number): number {
    const source = this.#sources[base][cell];
    if (source >= 0) return this.items.number(this.#itemBases[base], source);
    const value = this.#values[base][-1 - source];
    return isNumeric(value) ? Number(value) : NaN;
  }

  text(base: number, cell: number): string {
    const source = this.#sources[base][cell];
    if (source >= 0) return this.items.text(this.#itemBases[base], source);
    const value = this.#values[base][-1 - source];
    return isNumeric(value) ? formatNumeric(value) : String(value ?? '');
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    const source = this.#sources[base][cell];
    if (source >= 0) this.items.copy(this.#itemBases[base], source, out);
    else out.text(this.text(base, cell));
  }
}
