import type { RE2JS } from 're2js';
import { define, ValueError, type BuiltinFunction, type Meter } from './definition.js';
import { normalizeSpace, effortOfSplitting } from './string-functions.js';
import { WatchedText } from './watched-text.js';

const CACHED_PATTERNS_MAX = 200;
const PATTERN_CHARACTERS_MAX = 2_000;
/** Counted repeats are written out, so a short pattern can make a large program. */
const INSTRUCTIONS_MAX = 5_000;
/** The effort of compiling each character or instruction of a pattern, counted in characters matched. */
const COMPILING_EFFORT = { character: 2_000, instruction: 400 };
const FLAGS = new Map(Object.entries({ i: 'CASE_INSENSITIVE', s: 'DOTALL', m: 'MULTILINE' } as const));

/** Loads RE2 on first use, to keep the command quick to start. */
function library(): typeof import('re2js') {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require('re2js') as typeof import('re2js');
}

interface Pattern {
  /** The compiled pattern or its fault. Faults are cached too, since finding one can take as long as compiling. */
  readonly outcome: RE2JS | ValueError;
  readonly instructions: number;
}

const compiled = new Map<string, Pattern>();

function flagBit(flag: string): number {
  const bit = FLAGS.get(flag);
  if (bit === undefined) throw new ValueError(`"${flag}" is no flag of a regular expression; use i, s or m`);
  return library().RE2JS[bit];
}

function build(pattern: string, flags: string): Pattern {
  const tooLarge = new ValueError('the regular expression is too large');
  if (pattern.length > PATTERN_CHARACTERS_MAX) return { outcome: tooLarge, instructions: 0 };
  try {
    const flagBits = [...flags].reduce((bits, flag) => bits | flagBit(flag), 0);
    const expression = library().RE2JS.compile(pattern, flagBits);
    const instructions = expression.programSize();
    return { outcome: instructions > INSTRUCTIONS_MAX ? tooLarge : expression, instructions };
  } catch (error) {
    if (!(error instanceof library().RE2JSException || error instanceof ValueError)) throw error;
    return { outcome: new ValueError(error.message), instructions: 0 };
  }
}

function lookUp(pattern: string, flags = ''): [Pattern, isNew: boolean] {
  const distinctFlags = [...new Set(flags)].join('');
  const key = `${distinctFlags.length}/${distinctFlags}${pattern.slice(0, PATTERN_CHARACTERS_MAX + 1)}`;
  const known = compiled.get(key);
  if (known) return [known, false];
  if (compiled.size >= CACHED_PATTERNS_MAX) compiled.clear();
  const built = build(pattern, distinctFlags);
  compiled.set(key, built);
  return [built, true];
}

function compile(pattern: string, flags?: string): RE2JS {
  const [{ outcome }] = lookUp(pattern, flags);
  if (outcome instanceof ValueError) throw outcome;
  return outcome;
}

/** The effort of one search. RE2 finds a match in linear time, so the effort is known beforehand. */
function matching(text: string, pattern: string, flags?: string): number {
  const [{ outcome, instructions }, isNew] = lookUp(pattern, flags);
  const characters = Math.min(pattern.length, PATTERN_CHARACTERS_MAX);
  const compiling = isNew ? characters * COMPILING_EFFORT.character + instructions * COMPILING_EFFORT.instruction : 0;
  return compiling + (outcome instanceof ValueError ? 0 : (text.length + 1) * instructions);
}

/**
 * Splits a text at the matches, and puts in their place what `between` gives. A search may read to the end of the text
 * before it settles for a short match, so all searches together can take quadratic time and are metered.
 */
function splitAround(
  text: string,
  expression: RE2JS,
  meter: Meter,
  between: (group: (index: number) => string) => string[],
): string[] {
  if (expression.matcher('').find()) throw new ValueError('the regular expression matches an empty string');
  const watched = new WatchedText(text);
  const matcher = expression.matcher(watched as unknown as string);
  const group = (index: number): string => (index <= matcher.groupCount() ? (matcher.group(index) ?? '') : '');
  const parts: string[] = [];
  let done = 0;
  while (matcher.find()) {
    parts.push(text.slice(done, matcher.start()), ...between(group));
    done = matcher.end();
    meter.spendOnText(watched.takeExcess(done, expression.programSize()));
  }
  return [...parts, text.slice(done)];
}

/** Expands `$12` as XPath does: to the twelfth group if there is one, and else to the first followed by "2". */
function groupNamed(digits: string, groups: number, group: (index: number) => string): string {
  let length = Math.min(digits.length, String(groups).length + digits.search(/[^0]|$/));
  while (length > 1 && Number(digits.slice(0, length)) > Math.max(groups, 9)) length--;
  return group(Number(digits.slice(0, length))) + digits.slice(length);
}

function replace(this: Meter, text: string, pattern: string, replacement: string, flags?: string): string {
  const expression = compile(pattern, flags);
  return splitAround(text, expression, this, (group) => [
    replacement.replace(
      /\\([\\$])|\$(\d+)/g,
      (_, escaped: string | undefined, digits: string) => escaped ?? groupNamed(digits, expression.groupCount(), group),
    ),
  ]).join('');
}

function tokenize(this: Meter, text: string, pattern?: string, flags?: string): string[] {
  if (pattern === undefined) return normalizeSpace(text).split(' ').filter(Boolean);
  return text === '' ? [] : splitAround(text, compile(pattern, flags), this, () => []);
}

function checkPattern(flagsIndex: number): BuiltinFunction['check'] {
  return (literals) => void compile(literals[1] ?? '', literals[flagsIndex]);
}

export const patternFunctions: Record<string, BuiltinFunction> = {
  matches: define(
    { parameters: ['string', 'string', 'string'], optional: 1, returns: 'boolean', check: checkPattern(2) },
    (text, pattern, flags) => compile(pattern, flags).matcher(text).find(),
    matching,
  ),
  replace: define(
    { parameters: ['string', 'string', 'string', 'string'], optional: 1, returns: 'string', check: checkPattern(3) },
    replace,
    (text, pattern, replacement, flags) =>
      effortOfSplitting(text) + matching(text, pattern, flags) + text.length * replacement.length,
  ),
  tokenize: define(
    { parameters: ['string', 'string', 'string'], optional: 2, returns: 'any', check: checkPattern(2) },
    tokenize,
    (text, pattern = '', flags) => effortOfSplitting(text) + matching(text, pattern, flags),
  ),
};
