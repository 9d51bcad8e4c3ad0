import { defineAggregate, defineFunction } from 'starglobe/sdk';

const STEPS = 4000;
const PART_VALUES = 50;
const inputs = { seed: { type: 'number', description: 'Where the orbit starts.' } } as const;
const outputs = { visits: { type: 'integer', description: 'How often it is above one half.' } } as const;

function visitsFrom(seed: number): number {
  let visits = 0;
  for (let step = 0, x = 1 / (1.5 + seed); step < STEPS; step++) if ((x = 3.9 * x * (1 - x)) > 0.5) visits++;
  return visits;
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export const orbit = defineFunction({
  description: 'Follows the logistic map.',
  pure: true,
  inputs,
  outputs,
  call: ({ seed }) => ({ visits: visitsFrom(seed) }),
});

export const orbits = defineAggregate({
  description: 'Follows the logistic map from each value.',
  inputs,
  outputs,
  call: ({ seed }) => ({ visits: sum(seed.map(visitsFrom)) }),
  split: ({ seed }) =>
    Array.from({ length: Math.ceil(seed.length / PART_VALUES) }, (_, part) => ({
      inputs: { seed: seed.slice(part * PART_VALUES, (part + 1) * PART_VALUES) },
    })),
  merge: (results) => ({ visits: sum(results.map(({ visits }) => visits)) }),
});
