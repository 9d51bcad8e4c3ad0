import { isPresent, isUntyped, Node, textOf, widened, type Atomic } from '#batch';
import { toNumeric } from './compare.js';
import { readDate } from './dates.js';
import { define, type BuiltinFunction } from './definition.js';

/** Turns XPath's `start`, which counts from 1, and `length` into the indexes that `slice` takes. */
export function span(start: number, length?: number): [from: number, to: number] {
  const first = Math.round(start) - 1;
  const end = length === undefined ? Infinity : first + Math.round(length);
  return end > 0 ? [Math.max(0, first), end] : [0, 0];
}

function distinctKeyOf(value: Atomic): unknown {
  const date = readDate(value);
  if (typeof date === 'number') return `\0${date}`;
  if (!isUntyped(value)) return widened(value);
  return value.type === 'quoted' ? value.text : (toNumeric(value) ?? value.text);
}

function distinct(values: Atomic[]): Atomic[] {
  const byKey = new Map<unknown, Atomic>();
  for (const value of values) {
    const key = distinctKeyOf(value);
    if (!byKey.has(key)) byKey.set(key, value);
  }
  return [...byKey.values()];
}

function naming(name: (node: Node) => string): BuiltinFunction {
  return define({ parameters: ['items'], usesContext: true, returns: 'string' }, ([item]) =>
    item instanceof Node ? name(item) : '',
  );
}

export const sequenceFunctions: Record<string, BuiltinFunction> = {
  true: define({ parameters: [], returns: 'boolean' }, () => true),
  false: define({ parameters: [], returns: 'boolean' }, () => false),
  not: define({ parameters: ['boolean'], returns: 'boolean' }, (value) => !value),
  boolean: define({ parameters: ['boolean'], returns: 'boolean' }, (value) => value),
  data: define({ parameters: ['values'], usesContext: true, returns: 'any' }, (values) => values),
  exists: define({ parameters: ['items'], returns: 'boolean' }, (items) => items.some(isPresent)),
  empty: define({ parameters: ['items'], returns: 'boolean' }, (items) => !items.some(isPresent)),
  head: define({ parameters: ['items'], returns: 'any' }, (items) => items[0]),
  tail: define({ parameters: ['items'], returns: 'any' }, (items) => items.slice(1)),
  reverse: define({ parameters: ['items'], returns: 'any' }, (items) => items.toReversed()),
  subsequence: define(
    { parameters: ['items', 'number', 'number'], optional: 1, returns: 'any' },
    (items, start, length) => items.slice(...span(start, length)),
  ),
  'distinct-values': define({ parameters: ['values'], returns: 'any' }, distinct),
  'local-name': naming(({ shape }) => shape.label.name),
  name: naming(({ shape: { label } }) => (label.prefix ? `${label.prefix}:${label.name}` : label.name)),
  'xs:untypedAtomic': define({ parameters: ['value'], returns: 'any' }, (value) =>
    value === undefined ? undefined : { type: 'untyped', text: textOf(value) },
  ),
};
