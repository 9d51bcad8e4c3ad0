import type { Label, Shape } from './shape.js';

/** The label that has the declared type, unit and UCD of a node's value. That of a text is its element's. */
export function declarationOf({ label, parent }: Shape): Label {
  return label.kind === 'text' && parent ? parent.label : label;
}
