import { passesTest, spellingsOf, type Label } from '#batch';
import type { PathStep } from '#plan';
import { namesXmlItem } from '../core/leading-steps.js';
import { alternatives, infoOf, type TypeInfo } from './type-info.js';

/** A query may name a huge item's nodes many times, in branches that it never takes and so spends no steps on. */
const VISITS_MAX = 200_000;

/** Finds the types of the nodes below a node. After too many visits it finds none, and values decide their types. */
export class TreeWalker {
  #visitsLeft = VISITS_MAX;

  /** The types of a node's children, including those that only the schema has. */
  children(parent: TypeInfo, isWanted: (label: Label) => boolean = () => true): TypeInfo[] {
    if (parent.name === undefined) return [];
    const found = (parent.content ?? []).filter(({ name }) => name !== undefined && isWanted(name));
    for (const original of parent.originals ?? []) {
      const shapes = original.shape.withPlaceholders;
      this.#visitsLeft -= shapes.length;
      if (this.#visitsLeft < 0) return [];
      for (const shape of shapes) if (isWanted(shape.label)) found.push(infoOf({ ...original, shape }));
    }
    return alternatives(found);
  }

  /** The types that a step reaches, ignoring its predicates. Only what lies below `from` can make them a list. */
  follow(from: TypeInfo, step: PathStep): TypeInfo[] {
    const { member } = step;
    if (member !== undefined)
      return (from.originals ?? []).map((original) => ({
        ...infoOf({ ...original, shape: original.shape.children[member] }),
        isList: false,
      }));
    if (step.axis === 'descendant') return this.#descendants(from, step);
    const found = step.anyCase ? this.#inAnyCase(from, step) : this.children(from, (label) => passesTest(label, step));
    return standsForItem(from, step, found) ? [{ ...from, isList: false }] : found;
  }

  #inAnyCase(from: TypeInfo, step: PathStep): TypeInfo[] {
    const folded = step.name?.toLowerCase();
    const found = this.children(from, ({ kind, name }) => kind === step.node && name.toLowerCase() === folded);
    const names = found.flatMap(({ name }) => name ?? []);
    const spellings = spellingsOf(step, names);
    return found.filter(({ name }) => spellings.length === 1 && name?.name === spellings[0]);
  }

  #descendants(from: TypeInfo, step: PathStep): TypeInfo[] {
    return this.children(from).flatMap((child) => [
      ...(child.name && passesTest(child.name, step) ? [child] : []),
      ...this.#descendants(child, step).map((info) => ({ ...info, isList: info.isList || child.isList })),
    ]);
  }
}

/** Whether a step right after stream(...) names the item rather than the fields that it has found. */
function standsForItem({ originals = [] }: TypeInfo, step: PathStep, fields: readonly TypeInfo[]): boolean {
  const item = originals.at(0)?.shape;
  if (step.leading === undefined || item === undefined || item.parent !== undefined) return false;
  if (item.label.xmlRoot !== undefined) return namesXmlItem(item.label, step);
  return !step.leading.needsValue && (step.name === undefined || fields.length === 0);
}
