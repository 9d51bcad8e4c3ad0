import { UNNAMED_ITEM, type Label } from '#batch';
import type { Hop } from '#plan';
import type { Operator, StateEntries } from '../core/operator.js';

/** Whether a hop counts an item: one that has the hop's name, or any row or record, since those have no names. */
export function isHopped({ name, xmlRoot }: Label, hop: Hop): boolean {
  return name === hop.name || (name === UNNAMED_ITEM && !xmlRoot);
}

export function createHop(hop: Hop, saved?: StateEntries): Operator {
  let count = (saved?.get('count') as number | undefined) ?? 0;
  let savedCount = count;
  return {
    push({ batch, rows }) {
      const isBlock = batch.shapes.map(({ label }) => isHopped(label, hop));
      return { batch, rows: rows.filter((row) => !isBlock[batch.shapeIds[row]] || count++ % hop.step === 0) };
    },
    drainInto(changes) {
      if (count !== savedCount) changes.set('count', (savedCount = count));
    },
  };
}
