import { UNNAMED_ITEM } from '#batch';
import type { Hop } from '#plan';
import type { Operator } from './operator.js';
import type { StateEntries } from './state.js';

export function createHop({ name, step }: Hop, saved?: StateEntries): Operator {
  let count = (saved?.get('count') as number | undefined) ?? 0;
  let savedCount = count;
  return {
    push({ batch, rows }) {
      const isBlock = batch.shapes.map(
        ({ label }) => label.name === name || (label.name === UNNAMED_ITEM && !label.xmlRoot),
      );
      return { batch, rows: rows.filter((row) => !isBlock[batch.shapeIds[row]] || count++ % step === 0) };
    },
    drainInto(changes) {
      if (count !== savedCount) changes.set('count', (savedCount = count));
    },
  };
}
