import { shapeOf, type Outline, type Shape } from '#batch';
import { oncePerObject } from '#common';
import { windowFields, type Window } from '#plan';
import type { RowScope } from '../expressions/scope.js';
import { reshaped } from '../core/rearrange.js';
import type { Operator, RowSelection, StateEntries } from '../core/operator.js';
import { declaredBy } from './conform.js';
import { aggregatedValue, pickedValue } from './function-types.js';
import { InferenceCache } from './inference-cache.js';
import { Inference } from './inference.js';
import { merged, typeOfNode, UNDECLARED_TEXT, type TypeInfo } from './type-info.js';

/** Items of one schema all give the same types, so a few of each batch are enough. */
const ROWS_OBSERVED = 4;

/** The types of the keys and aggregates in a window's rows, by their fields' names. Checkpoints store this. */
type FieldTypes = Readonly<Record<string, TypeInfo | undefined>>;

function inferFields({ keys, aggregates, isPartial }: Window, inference: Inference): FieldTypes {
  const fields: Record<string, TypeInfo> = {};
  keys.forEach((key, index) => (fields[windowFields.key(index)] = pickedValue(inference.valueOf(key))));
  aggregates.forEach(({ name, input }, index) => {
    const value = inference.valueOf(input);
    // A pane's state may serve several aggregates, so it has the type of their input.
    fields[windowFields.aggregate(index)] = isPartial ? pickedValue(value) : aggregatedValue(name, value);
  });
  return fields;
}

/**
 * Declares the types of a window's rows. A window keeps values without their declarations, so one operator notes those
 * of the items on their way in, and another gives them to the rows on their way out.
 */
export class WindowTypes {
  readonly #cache: InferenceCache<FieldTypes>;
  /** The types that follow from the query alone. */
  readonly #assumed: FieldTypes;
  readonly #merged = new WeakSet<FieldTypes>();
  #declared = this.#newShapeCache();
  #observed: FieldTypes;
  #isChanged = false;

  constructor(
    plan: Window,
    private readonly scope: RowScope,
    private readonly checkpointKey: string,
    saved?: StateEntries,
  ) {
    const bound = { type: plan.window.over === 'count' ? 'int64' : 'float64' };
    const bounds = {
      [windowFields.start]: bound,
      [windowFields.end]: bound,
      [windowFields.revision]: { type: 'int64' },
    };
    this.#assumed = { ...bounds, ...inferFields(plan, new Inference({}, () => ({}))) };
    this.#cache = new InferenceCache((inference) => inferFields(plan, inference));
    this.#observed = (saved?.get(checkpointKey) as FieldTypes | undefined) ?? {};
  }

  readonly before: Operator = {
    push: (input) => {
      this.#observe(input);
      return input;
    },
  };

  readonly after: Operator = {
    push: ({ batch, rows }) => ({
      batch: reshaped(batch, (row) => this.#declared(batch.shape(row)), batch.shapes.length === 1),
      rows,
    }),
  };

  /** A restarted window may close before it gets another item, so checkpoints keep what has been observed. */
  drainInto(changes: StateEntries): void {
    if (this.#isChanged) changes.set(this.checkpointKey, this.#observed);
    this.#isChanged = false;
  }

  #observe({ batch, rows }: RowSelection): void {
    for (let i = 0; i < Math.min(rows.length, ROWS_OBSERVED); i++) {
      const fields = this.#cache.of(batch, rows[i], this.scope.datasets);
      if (this.#merged.has(fields)) continue;
      this.#merged.add(fields);
      for (const [name, info] of Object.entries(fields)) if (info) this.#note(name, info);
    }
  }

  #note(name: string, info: TypeInfo): void {
    const known = this.#observed[name];
    if (info.type === UNDECLARED_TEXT || Object.keys(declaredBy(info)).length === 0) return;
    const { type, declaration } = merged(known ? [known, info] : [info]);
    if (known && JSON.stringify(declaredBy({ type, declaration })) === JSON.stringify(declaredBy(known))) return;
    this.#observed = { ...this.#observed, [name]: { type, declaration } };
    this.#declared = this.#newShapeCache();
    this.#isChanged = true;
  }

  /** Gives the shape of a window's row the types that have been observed so far. */
  #newShapeCache(): (row: Shape) => Shape {
    const declare = (field: Shape): Outline => {
      const { name } = field.label;
      const info = this.#observed[name] ?? this.#assumed[name] ?? {};
      return { ...field.outline(), ...declaredBy(info, typeOfNode(field)) };
    };
    return oncePerObject((row) => shapeOf({ ...row.label, children: row.children.map(declare) }));
  }
}
