import { suggest } from '#plan';
import { InputError } from './input-error.js';

export const DELIMITERS = { tab: '\t', semicolon: ';', pipe: '|', comma: ',', space: ' ' };
const INPUT_FORMATS = ['xml', 'json', 'ndjson', 'csv', 'ecsv', 'votable', 'fits', 'avro'] as const;
export type InputFormat = (typeof INPUT_FORMATS)[number];

export const SENTINELS_MAX = 32;
export const SENTINEL_SEPARATOR = '|';

/** A value that stands for a missing one. Text that is a number counts as that number. */
export type Sentinel = number | string;

/** How to read an input; what is absent is worked out from it. Log records store these names. */
export interface ReadOptions {
  readonly format?: InputFormat;
  readonly delimiter?: keyof typeof DELIMITERS;
  readonly decimal?: 'point' | 'comma';
  readonly 'header-line'?: string;
  /** The name or number of a FITS extension, or of a VOTable's table. */
  readonly extension?: string;
  /** In XML, whether the root is the one item, or each child of it is one. */
  readonly item?: 'root' | 'child';
  readonly missing?: readonly Sentinel[];
}

const ALLOWED: Record<keyof ReadOptions, readonly string[] | RegExp> = {
  format: INPUT_FORMATS,
  delimiter: Object.keys(DELIMITERS),
  decimal: ['point', 'comma'],
  'header-line': /^[1-9]\d*$/,
  extension: /./,
  item: ['root', 'child'],
  missing: /[^\s|]/,
};

export function isReadOption(name: string): name is keyof ReadOptions {
  return Object.hasOwn(ALLOWED, name);
}

/** `others` names the options that the caller has taken out, for a suggestion. */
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
    if (allowed instanceof RegExp ? allowed.test(value) : allowed.includes(value)) continue;
    throw new InputError(
      `${name} can't be "${value}".${allowed instanceof RegExp ? '' : ` Use one of: ${allowed.join(', ')}.`}`,
      { source },
    );
  }
  const missing = entries.flatMap(([name, value]) => (name === 'missing' ? value.split(SENTINEL_SEPARATOR) : []));
  if (missing.length > SENTINELS_MAX)
    throw new InputError(`missing can have at most ${SENTINELS_MAX} values.`, { source });
  return { ...Object.fromEntries(entries), ...(missing.length > 0 && { missing }) };
}
