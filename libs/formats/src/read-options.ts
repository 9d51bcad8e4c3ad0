import { suggest } from '#plan';
import { InputError } from './input-error.js';

export const DELIMITERS = { tab: '\t', semicolon: ';', pipe: '|', comma: ',', space: ' ' };
const INPUT_FORMATS = ['xml', 'json', 'ndjson', 'csv', 'ecsv', 'votable', 'fits'] as const;
export type InputFormat = (typeof INPUT_FORMATS)[number];

/** How to read an input; what is absent is worked out from it. Log records store these names. */
export interface ReadOptions {
  readonly format?: InputFormat;
  readonly delimiter?: keyof typeof DELIMITERS;
  readonly decimal?: 'point' | 'comma';
  readonly 'header-line'?: string;
  /** The name or number of a FITS extension, or of a VOTable's table. */
  readonly extension?: string;
}

const ALLOWED: Record<keyof ReadOptions, readonly string[] | RegExp> = {
  format: INPUT_FORMATS,
  delimiter: Object.keys(DELIMITERS),
  decimal: ['point', 'comma'],
  'header-line': /^[1-9]\d*$/,
  extension: /./,
};

export function isReadOption(name: string): name is keyof ReadOptions {
  return Object.hasOwn(ALLOWED, name);
}

export function toReadOptions(entries: readonly (readonly [string, string])[], source: string): ReadOptions {
  for (const [name, value] of entries) {
    if (!isReadOption(name))
      throw new InputError(`there is no option "${name}".${suggest(name, Object.keys(ALLOWED))}`, { source });
    const allowed = ALLOWED[name];
    if (allowed instanceof RegExp ? allowed.test(value) : allowed.includes(value)) continue;
    throw new InputError(
      `${name} can't be "${value}".${allowed instanceof RegExp ? '' : ` Use one of: ${allowed.join(', ')}.`}`,
      { source },
    );
  }
  return Object.fromEntries(entries);
}
