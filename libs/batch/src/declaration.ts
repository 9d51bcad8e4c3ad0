import type { Label, Shape } from './shape.js';
import type { Atomic } from './values.js';

/** What the input declares about a value. The declaration goes with the value when that is copied or renamed. */
export type ValueDeclaration = Pick<
  Label,
  'declared' | 'unit' | 'ucd' | 'frame' | 'coordinateSystem' | 'timeSystem' | 'xtype' | 'dates'
>;

/** The label that has the declared type, unit and UCD of a node's value. For a text, that is its element's. */
export function declarationOf({ label, parent }: Shape): Label {
  return label.kind === 'text' && parent ? parent.label : label;
}

/** The part of a label that a copy under another name keeps. */
export function declarationIn(label: Label): ValueDeclaration {
  const { declared, unit, ucd, frame, coordinateSystem, timeSystem, xtype, dates } = label;
  return { declared, unit, ucd, frame, coordinateSystem, timeSystem, xtype, dates };
}

/** What an element has to declare so that this value is read back as it is. Undefined for most values. */
export function declarationFor(value: Atomic | undefined): ValueDeclaration | undefined {
  if (typeof value !== 'object') return undefined;
  return value.type === 'float32' ? { declared: 'float32' } : value.dates && { dates: value.dates };
}

/** Whether an attribute's or a text's cell is a 32-bit float, or a part of a complex number made of two. */
export function isFloat32(leaf: Shape): boolean {
  if (leaf.type !== 'number') return false;
  return declarationOf(leaf).declared === 'float32' || leaf.parent?.parent?.label.declared === 'complex64';
}
