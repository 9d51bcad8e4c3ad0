import type { NodeKind, QualifiedName } from '#plan';
import type { DateOrder, ValueType } from './values.js';

/** A celestial coordinate system, in the terms of VOTable's COOSYS. */
export interface CoordinateSystem {
  readonly system: string;
  readonly equinox?: string;
  readonly epoch?: string;
}

/** How times are counted, in the terms of VOTable's TIMESYS. */
export interface TimeSystem {
  readonly timeorigin?: string;
  readonly timescale?: string;
  readonly refposition?: string;
}

/** Everything about a node but its children and its value. */
export interface Label extends QualifiedName {
  readonly kind: NodeKind;
  /** The type of the node's cell. Only attributes and texts have one. */
  readonly type?: ValueType;
  /** The element is a member of an array, even if it is the only one. */
  readonly listed?: boolean;
  /** The element stands for an empty array, or for one inside another array. */
  readonly array?: boolean;
  /**
   * The node is absent from the item. It stands for one that the schema or the query allows in its place, so that the
   * columns of a table don't depend on its first rows. It has no cells, and no path finds it.
   */
  readonly placeholder?: boolean;
  /** The type of a table's column for the node's values, where `declared` is absent, or too narrow for all of them. */
  readonly columnType?: string;
  /** On an XML item, the name of the document's root. Items of other formats have no real names. */
  readonly xmlRoot?: string;
  /** On an item, says that it comes from a time window's corrected row and replaces an earlier item. */
  readonly isCorrection?: boolean;
  /** The type, unit and meaning (as a Unified Content Descriptor) that the input declares for a column. */
  readonly declared?: string;
  readonly unit?: string;
  readonly ucd?: string;
  /** A coordinate's declared frame, such as "FK4 B1950". It is absent for the ICRS and FK5 J2000. */
  readonly frame?: string;
  /** The declaration behind `frame`, kept also for the ICRS. VOTables get it and the next two written back. */
  readonly coordinateSystem?: CoordinateSystem;
  readonly timeSystem?: TimeSystem;
  readonly xtype?: string;
  /** How a table's column spells dates such as 01/03/2024, or `unknown` if it has some and nothing settles it. */
  readonly dates?: DateOrder | 'unknown';
}

/** A label with its children: a shape as plain data. */
export interface Outline extends Label {
  readonly children?: readonly Outline[];
}

/** Like an Outline, but it refers to its labels, so that many shapes can share them. */
export interface LabelTree {
  readonly label: Label;
  readonly children: readonly LabelTree[];
}

const NO_CHILDREN: readonly never[] = [];

function isReal({ label }: Shape): boolean {
  return !label.placeholder;
}

function treeOf({ children = NO_CHILDREN, ...label }: Outline): LabelTree {
  return { label, children: children.map(treeOf) };
}

/** A node's name as paths and columns have it. */
export function writtenName({ kind, name }: Pick<Label, 'kind' | 'name'>): string {
  return kind === 'attribute' ? `@${name}` : name;
}

/** The name of an item whose format gives it none. */
export const UNNAMED_ITEM = 'item';

/**
 * The structure of an item, or of a node inside one, without the values. Items that look alike share one shape, so
 * a path is resolved once for all of them. An item's values are its cells, numbered in document order.
 */
export class Shape {
  readonly children: readonly Shape[];
  /** The children, with the placeholders among them. */
  readonly withPlaceholders: readonly Shape[];
  /** The cells of this node and all below it are those from `firstCell` up to `endCell`. */
  readonly firstCell: number;
  readonly endCell: number;
  /** The node's position in document order. */
  readonly order: number;
  /** The node that has this one's value: an attribute or text itself, or an element's one and only text. */
  readonly leaf: Shape | undefined;
  readonly label: Label;

  constructor(
    outline: Outline | LabelTree,
    readonly parent?: Shape,
    counters = { cells: 0, nodes: 0 },
  ) {
    const { label, children } = 'label' in outline ? outline : treeOf(outline);
    this.label = label;
    this.order = counters.nodes++;
    this.firstCell = counters.cells;
    if (label.kind !== 'element') counters.cells++;
    const build = (child: LabelTree): Shape => new Shape(child, this, child.label.placeholder ? undefined : counters);
    const all = children.length === 0 ? NO_CHILDREN : children.map(build);
    this.withPlaceholders = all;
    this.children = all.every(isReal) ? all : all.filter(isReal);
    this.endCell = counters.cells;
    const content = this.children.filter((child) => child.label.kind !== 'attribute');
    if (label.kind !== 'element') this.leaf = this;
    else this.leaf = content.length === 1 && content[0].label.kind === 'text' ? content[0] : undefined;
  }

  /** The type of an attribute's or text's cell. */
  get type(): ValueType {
    return this.label.type ?? 'untyped';
  }

  get hasElements(): boolean {
    return this.children.some((child) => child.label.kind === 'element');
  }

  /** Groups the children by their keys in JSON. A key that is repeated, or was read from an array, is a list. */
  fields(textKey: string, children = this.children): { key: string; members: Shape[]; isList: boolean }[] {
    const groups = new Map<string, Shape[]>();
    for (const child of children) {
      const key = child.label.kind === 'text' ? textKey : writtenName(child.label);
      (groups.get(key) ?? groups.set(key, []).get(key))?.push(child);
    }
    return [...groups].map(([key, members]) => ({
      key,
      members,
      isList: members.length > 1 || members[0].label.listed === true,
    }));
  }

  tree(): LabelTree {
    return { label: this.label, children: this.withPlaceholders.map((child) => child.tree()) };
  }

  outline(): Outline {
    return this.withPlaceholders.length === 0
      ? this.label
      : { ...this.label, children: this.withPlaceholders.map((child) => child.outline()) };
  }
}
