import type { Step } from '#plan';
import type { Label, Shape } from './shape.js';

export function passesTest(label: Label, step: Step): boolean {
  return (
    label.kind === step.node &&
    (step.name === undefined || label.name === step.name) &&
    (step.uri === undefined || (label.uri ?? '') === step.uri)
  );
}

/** The nodes that a step reaches, in document order, leaving its predicates aside. */
export function followStep(from: Shape, step: Step, found: Shape[] = []): Shape[] {
  for (const child of from.children) {
    const isEmptyArray = child.label.array && !child.label.listed && child.children.length === 0;
    if (passesTest(child.label, step) && !isEmptyArray) found.push(child);
    if (step.axis === 'descendant') followStep(child, step, found);
  }
  return found;
}

export function inDocumentOrder(shapes: Shape[]): Shape[] {
  return shapes.length < 2 ? shapes : [...new Set(shapes)].sort((a, b) => a.order - b.order);
}
