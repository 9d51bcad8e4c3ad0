import { RE2JS, RE2JSException } from 're2js';
import { define, ValueError, type FunctionDefinition } from './definition.js';
import { normalizeSpace } from './string-functions.js';

const CACHED_PATTERNS_MAX = 1_000;
const FLAGS = new Map([
  ['i', RE2JS.CASE_INSENSITIVE],
  ['s', RE2JS.DOTALL],
  ['m', RE2JS.MULTILINE],
]);
const compiled = new Map<string, RE2JS>();

function flagBit(flag: string): number {
  const bit = FLAGS.get(flag);
  if (bit === undefined) throw new ValueError(`"${flag}" is no flag of a regular expression; use i, s or m`);
  return bit;
}

/** RE2 matches in linear time, so that no subscriber's pattern can stall a peer. */
function compile(pattern: string, flags = ''): RE2JS {
  const key = `${flags}/${pattern}`;
  let expression = compiled.get(key);
  if (expression === undefined) {
    try {
      expression = RE2JS.compile(
        pattern,
        [...flags].reduce((bits, flag) => bits | flagBit(flag), 0),
      );
    } catch (error) {
      throw error instanceof RE2JSException ? new ValueError(error.message) : error;
    }
    if (compiled.size >= CACHED_PATTERNS_MAX) compiled.clear();
    compiled.set(key, expression);
  }
  return expression;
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
  ),
  replace: define(
    { parameters: ['string', 'string', 'string', 'string'], optional: 1, returns: 'string', check: checkPattern(3) },
    replace,
  ),
  tokenize: define(
    { parameters: ['string', 'string', 'string'], optional: 2, returns: 'any', check: checkPattern(2) },
    tokenize,
  ),
};
