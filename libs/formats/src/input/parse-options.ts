import { suggest } from '#common';
import { encodingOf } from '../reading/encoding.js';
import { InputError } from '../reading/input-error.js';
import { DELIMITERS, type ReadOptions } from '../reading/read-options.js';
import { INPUT_FORMATS } from './input-formats.js';

export const SENTINELS_MAX = 32;
export const SENTINEL_SEPARATOR = '|';

const LINE_OR_NONE = /^(?:[1-9]\d*|none)$/;

const ALLOWED: Record<keyof ReadOptions, readonly string[] | Pick<RegExp, 'test'>> = {
  format: INPUT_FORMATS.map(({ name }) => name),
  delimiter: Object.keys(DELIMITERS),
  decimal: ['point', 'comma'],
  thousands: ['point', 'comma', 'space', 'none'],
  'header-line': LINE_OR_NONE,
  'units-line': LINE_OR_NONE,
  footer: /^\d{1,4}$/,
  comment: ['hash', 'none'],
  encoding: { test: (label) => encodingOf(label) !== undefined },
  dates: ['day-first', 'month-first'],
  'ambiguous-dates': /^[\d ]+$/,
  framed: ['yes'],
  extension: /./,
  item: ['root', 'child'],
  units: ['ignore'],
  frames: ['ignore'],
  incomplete: ['accept'],
  missing: /[^\s|]/,
};

export function isReadOption(name: string): name is keyof ReadOptions {
  return Object.hasOwn(ALLOWED, name);
}

/** Validates options. `others` names those that the caller handles itself, so that they can be suggested too. */
export function toReadOptions(
  entries: readonly (readonly [string, string])[],
  source: string,
  others: readonly string[] = [],
): ReadOptions {
  for (const [name, value] of entries) {
    if (!isReadOption(name))
      throw new InputError(`there is no option "${name}".${suggest(name, [...Object.keys(ALLOWED), ...others])}`, {
        source,
      });
    const allowed = ALLOWED[name];
    if ('test' in allowed ? allowed.test(value) : allowed.includes(value)) continue;
    throw new InputError(
      `${name} can't be "${value}".${'test' in allowed ? '' : ` Use one of: ${allowed.join(', ')}.`}`,
      { source },
    );
  }
  const { decimal, thousands } = Object.fromEntries(entries) as ReadOptions;
  if (decimal !== undefined && decimal === thousands)
    throw new InputError(`decimal and thousands can't both be ${decimal}.`, { source });
  const missing = entries.flatMap(([name, value]) => (name === 'missing' ? value.split(SENTINEL_SEPARATOR) : []));
  if (missing.length > SENTINELS_MAX)
    throw new InputError(`missing can have at most ${SENTINELS_MAX} values.`, { source });
  return { ...Object.fromEntries(entries), ...(missing.length > 0 && { missing }) };
}
