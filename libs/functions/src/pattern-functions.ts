import { RE2JS, RE2JSException } from 're2js';
import { define, ValueError, type FunctionDefinition } from './definition.js';
import { normalizeSpace, piecemeal } from './string-functions.js';

const CACHED_PATTERNS_MAX = 200;
const PATTERN_CHARACTERS_MAX = 2_000;
/** Counted repeats are written out, so a short pattern can make a large program. */
const INSTRUCTIONS_MAX = 5_000;
const FLAGS = new Map([
  ['i', RE2JS.CASE_INSENSITIVE],
  ['s', RE2JS.DOTALL],
  ['m', RE2JS.MULTILINE],
]);
/** Faults are kept too, since finding one can take as long as compiling. */
const compiled = new Map<string, RE2JS | ValueError>();

function flagBit(flag: string): number {
  const bit = FLAGS.get(flag);
  if (bit === undefined) throw new ValueError(`"${flag}" is no flag of a regular expression; use i, s or m`);
  return bit;
}

function build(pattern: string, bits: number): RE2JS | ValueError {
  const tooLarge = 'the regular expression is too large';
  if (pattern.length > PATTERN_CHARACTERS_MAX) return new ValueError(tooLarge);
  try {
    const expression = RE2JS.compile(pattern, bits);
    return expression.programSize() > INSTRUCTIONS_MAX ? new ValueError(tooLarge) : expression;
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    return new ValueError(error.message);
  }
}

/** RE2 finds a match in linear time, so that its effort is known beforehand. */
function compile(pattern: string, flags = ''): RE2JS {
  const bits = [...new Set(flags)].reduce((sum, flag) => sum | flagBit(flag), 0);
  const key = `${bits}/${pattern.slice(0, PATTERN_CHARACTERS_MAX + 1)}`;
  const expression = compiled.get(key) ?? build(pattern, bits);
  if (compiled.size >= CACHED_PATTERNS_MAX) compiled.clear();
  compiled.set(key, expression);
  if (expression instanceof ValueError) throw expression;
  return expression;
}

function matching(text: string, pattern: string, flags?: string): number {
  return (text.length + 1) * compile(pattern, flags).programSize();
}

/** The text between the matches, with what `between` gives for each match. */
function splitAround(
  text: string,
  expression: RE2JS,
  between: (group: (index: number) => string) => string[],
): string[] {
  if (expression.matcher('').find()) throw new ValueError('the regular expression matches an empty string');
  const matcher = expression.matcher(text);
  const group = (index: number): string => (index <= matcher.groupCount() ? (matcher.group(index) ?? '') : '');
  const parts: string[] = [];
  let done = 0;
  while (matcher.find()) {
    parts.push(text.slice(done, matcher.start()), ...between(group));
    done = matcher.end();
  }
  return [...parts, text.slice(done)];
}

function replace(text: string, pattern: string, replacement: string, flags?: string): string {
  return splitAround(text, compile(pattern, flags), (group) => [
    replacement.replace(
      /\\([\\$])|\$(\d)/g,
      (_, escaped: string | undefined, index: string) => escaped ?? group(Number(index)),
    ),
  ]).join('');
}

function tokenize(text: string, pattern?: string, flags?: string): string[] {
  if (pattern === undefined) return normalizeSpace(text).split(' ').filter(Boolean);
  return text === '' ? [] : splitAround(text, compile(pattern, flags), () => []);
}

function checkPattern(flagsIndex: number): FunctionDefinition['check'] {
  return (literals) => void compile(literals[1] ?? '', literals[flagsIndex]);
}

export const patternFunctions: Record<string, FunctionDefinition> = {
  matches: define(
    { parameters: ['string', 'string', 'string'], optional: 1, returns: 'boolean', check: checkPattern(2) },
    (text, pattern, flags) => compile(pattern, flags).matcher(text).find(),
    matching,
  ),
  replace: define(
    { parameters: ['string', 'string', 'string', 'string'], optional: 1, returns: 'string', check: checkPattern(3) },
    replace,
    (text, pattern, replacement, flags) =>
      piecemeal(text) + matching(text, pattern, flags) + text.length * replacement.length,
  ),
  tokenize: define(
    { parameters: ['string', 'string', 'string'], optional: 2, returns: 'any', check: checkPattern(2) },
    tokenize,
    (text, pattern = '', flags) => piecemeal(text) + matching(text, pattern, flags),
  ),
};
