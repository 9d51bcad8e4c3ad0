import { followStep, passesTest, type Label, type Shape } from '#batch';
import type { PathStep } from '#plan';

/** What a leading step's name has stood for so far on rows and records. */
export type LeadingRole = 'item' | 'field';

/** Whether a leading step, which is one right after `stream(...)`, names the XML item or the root around it. */
export function namesXmlItem(item: Label, step: PathStep): boolean {
  const { after } = step.leading ?? {};
  const isItemPassed = after === item.name && after !== item.xmlRoot;
  return !isItemPassed && (passesTest(item, step) || (after === undefined && step.name === item.xmlRoot));
}

/**
 * Decides what the steps right after `stream(...)` mean. Rows and records have no names, so there a step stands for the
 * item unless it names a field. Once a step has named a field it always does, so that an item without that field isn't
 * taken whole.
 */
export class LeadingSteps {
  readonly #roles: Map<string, LeadingRole>;
  revision = 0;

  constructor(known: readonly (readonly [string, LeadingRole])[] = []) {
    this.#roles = new Map(known);
  }

  namesItem(from: Shape, step: PathStep): boolean {
    if (step.leading === undefined || from.parent !== undefined || step.axis !== 'child') return false;
    if (from.label.xmlRoot !== undefined) return namesXmlItem(from.label, step);
    if (step.leading.needsValue) return false;
    if (step.name === undefined) return true;
    const role = this.#roles.get(step.name);
    if (role === 'field' || from.children.some((child) => passesTest(child.label, step))) return false;
    if (role === undefined) this.#assign(step.name, 'item');
    return true;
  }

  /** The nodes that a step reaches, whether or not it is a leading one. Call this in stream order. */
  follow(from: Shape, step: PathStep, report: (message: string) => void): Shape[] {
    if (this.namesItem(from, step)) return [from];
    const found = followStep(from, step);
    if (step.leading === undefined || from.parent !== undefined) return found;
    if (from.label.xmlRoot !== undefined) {
      return step.axis === 'descendant' && passesTest(from.label, step) ? [from, ...found] : found;
    }
    const { axis, name } = step;
    if (axis !== 'child' || name === undefined || step.leading.needsValue) return found;
    const role = this.#roles.get(name);
    if (role === 'item')
      report(
        `"${name}" is a field, but stood for the whole item in earlier items that lack it; bind the item first, as in $a/${name}`,
      );
    if (role !== 'field') this.#assign(name, 'field');
    return found;
  }

  list(): [string, LeadingRole][] {
    return [...this.#roles];
  }

  #assign(name: string, role: LeadingRole): void {
    this.#roles.set(name, role);
    this.revision++;
  }
}
