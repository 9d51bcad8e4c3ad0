import type { PathStep } from '#plan';
import type { Label, Shape } from './shape.js';

export function passesTest(label: Label, step: PathStep): boolean {
  return (
    label.kind === step.node &&
    (step.name === undefined || label.name === step.name) &&
    (step.uri === undefined || (label.uri ?? '') === step.uri)
  );
}

/** The names that a step may mean if it ignores case: its exact name if a label has that, else all spellings. */
export function spellingsOf({ node, name = '' }: Pick<PathStep, 'node' | 'name'>, labels: readonly Label[]): string[] {
  const names = new Set(labels.filter(({ kind }) => kind === node).map((label) => label.name));
  return names.has(name) ? [name] : [...names].filter((other) => other.toLowerCase() === name.toLowerCase());
}

/** The nodes that a step reaches, in document order, leaving its predicates aside. */
export function followStep(from: Shape, step: PathStep, found: Shape[] = []): Shape[] {
  if (step.member !== undefined) return [from.children[step.member]];
  // If some child has the name exactly as it is spelt, the step means only that spelling.
  if (step.anyCase && !from.children.some(({ label }) => label.name === step.name && label.kind === step.node)) {
    const labels = from.children.map(({ label }) => label);
    const names = spellingsOf(step, labels);
    return names.length === 1 ? followStep(from, { ...step, name: names[0], anyCase: false }, found) : found;
  }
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
