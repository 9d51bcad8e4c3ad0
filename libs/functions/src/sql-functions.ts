import { atomize, isUntyped, Node, Shape, TEXT_TOKENS, type Atomic, type Cells, type Item } from '#batch';
import { compareValues, toNumeric } from './compare.js';
import { constantBeside } from './constants.js';
import { readDate } from './dates.js';
import { define, ValueError, type BuiltinFunction } from './definition.js';
import { halfAwayFromZero, rounding } from './number-functions.js';

/* These functions are for what SQL means differently from XQuery. Only the SQL front end calls them. */

const NO_CELLS: Cells = { number: () => NaN, text: () => '', copy: () => {} };
const NULL_ROW = [new Node(new Shape({ kind: 'element', name: 'row' }), NO_CELLS, 0)];
/** A missing value that still has a place in a list, as JSON's null does. */
const NULL_MEMBER = [
  new Node(new Shape({ kind: 'element', name: 'member', children: [TEXT_TOKENS.number.label] }), NO_CELLS, 0),
];
const ANY_TEXT = Symbol();
const ANY_CHARACTER = Symbol();

function tokensOf(pattern: string, escape: string): (string | symbol)[] {
  const characters = [...pattern];
  const tokens: (string | symbol)[] = [];
  if ([...escape].length > 1) throw new ValueError('an escape is one character');
  for (let i = 0; i < characters.length; i++) {
    const character = characters[i];
    if (character === escape && ++i === characters.length) throw new ValueError('the pattern ends with its escape');
    if (character === escape) tokens.push(characters[i]);
    else tokens.push(character === '%' ? ANY_TEXT : character === '_' ? ANY_CHARACTER : character);
  }
  return tokens;
}

/** The last LIKE pattern. A pattern is usually a constant, and so is parsed once. */
let last = { pattern: '', escape: '', tokens: tokensOf('', '') };

/** SQL's LIKE. It only backtracks to the last `%`, so its effort is at most the product of the two lengths. */
function isLike(text: string, pattern: string, escape: string): boolean {
  if (pattern !== last.pattern || escape !== last.escape) last = { pattern, escape, tokens: tokensOf(pattern, escape) };
  const characters = [...text];
  const { tokens } = last;
  let next = 0;
  let afterAny = -1;
  let resumeAt = 0;
  for (let at = 0; at < characters.length;) {
    if (tokens[next] === ANY_TEXT) {
      afterAny = ++next;
      resumeAt = at;
    } else if (tokens[next] === ANY_CHARACTER || tokens[next] === characters[at]) {
      next++;
      at++;
    } else if (afterAny < 0) return false;
    else {
      next = afterAny;
      at = ++resumeAt;
    }
  }
  return tokens.slice(next).every((token) => token === ANY_TEXT);
}

function trim(text: string, characters: string, side: string): string {
  const all = [...text];
  const unwanted = new Set(characters);
  const first = side === 'trailing' ? 0 : all.findIndex((character) => !unwanted.has(character));
  const last = side === 'leading' ? all.length : all.findLastIndex((character) => !unwanted.has(character));
  return first < 0 ? '' : all.slice(first, last + 1).join('');
}

/**
 * The last test of a BETWEEN: one member of a list must meet both bounds. Two comparisons come before it and have
 * already judged a single value, so that always passes.
 */
export const ONE_MEMBER_BETWEEN = 'sql:one-member-between';

function isOneMemberBetween(items: readonly Item[], low: Atomic | undefined, high: Atomic | undefined): boolean {
  const isBetween = (value: Atomic | undefined): boolean =>
    value !== undefined &&
    low !== undefined &&
    high !== undefined &&
    compareValues(value, constantBeside(low, value)) >= 0 &&
    compareValues(value, constantBeside(high, value)) <= 0;
  return items.length < 2 || items.map(atomize).some(isBetween);
}

/** Untyped text becomes a number if it is one, and else a string. A date keeps what its column says of its spelling. */
function typed(value: Atomic): Atomic {
  if (!isUntyped(value) || readDate(value) !== undefined) return value;
  return toNumeric(value) ?? value.text;
}

export const sqlFunctions: Record<string, BuiltinFunction> = {
  [ONE_MEMBER_BETWEEN]: define({ parameters: ['items', 'value', 'value'], returns: 'boolean' }, isOneMemberBetween),
  'sql:like': define(
    {
      parameters: ['string', 'string', 'string'],
      returns: 'boolean',
      check: ([, pattern, escape]) => void tokensOf(pattern ?? '', escape ?? ''),
    },
    isLike,
    (text, pattern) => (text.length + 1) * (pattern.length + 16),
  ),
  'sql:among': define({ parameters: ['values', 'constants'], returns: 'boolean' }, (values, constants) =>
    constants.includesAny(values),
  ),
  'sql:divisor': define({ parameters: ['numeric'], returns: 'number' }, (value) => {
    if (value === 0) throw new ValueError('a division by zero');
    return value;
  }),
  'sql:round': rounding(halfAwayFromZero),
  'sql:truncate': rounding(Math.trunc),
  'sql:sign': define({ parameters: ['number'], returns: 'number' }, Math.sign),
  'sql:typed': define({ parameters: ['values'], returns: 'any' }, (values) => values.map(typed)),
  'sql:trim': define({ parameters: ['string', 'string', 'string'], returns: 'string' }, trim),
  'sql:replace': define(
    { parameters: ['string', 'string', 'string'], returns: 'string' },
    (text, part, other) => (part === '' ? text : text.split(part).join(other)),
    (text, _, other) => text.length * (other.length + 1),
  ),
  'sql:position': define({ parameters: ['string', 'string'], returns: 'number' }, (text, part) =>
    text.includes(part) ? [...text.slice(0, text.indexOf(part))].length + 1 : 0,
  ),
  'sql:or-null': define({ parameters: ['items'], returns: 'any' }, (values) =>
    values.length > 0 ? values : NULL_MEMBER,
  ),
  'sql:or-null-row': define({ parameters: ['items'], returns: 'any' }, (rows) => (rows.length > 0 ? rows : NULL_ROW)),
};
