import { textOf } from '#batch';
import { define, type BuiltinFunction } from './definition.js';
import { span } from './sequence-functions.js';

/** The effort of taking a text apart. Each part needs as much memory and time as many characters in a string. */
export function effortOfSplitting(text: string): number {
  return text.length * 32;
}

function lengthOf(text: string): number {
  let length = 0;
  for (let at = 0; at < text.length; length++) at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
  return length;
}

function substring(text: string, start: number, length?: number): string {
  const [from, to] = span(start, length);
  // Positions count characters, which differ from a string's units only beyond U+FFFF.
  let at = 0;
  const advance = (count: number): number => {
    for (; count > 0 && at < text.length; count--) at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
    return at;
  };
  return text.slice(advance(from), advance(to - from));
}

function test(holds: (text: string, part: string) => boolean): BuiltinFunction {
  return define({ parameters: ['string', 'string'], returns: 'boolean' }, holds);
}

function around(cut: (text: string, start: number, end: number) => string): BuiltinFunction {
  return define({ parameters: ['string', 'string'], returns: 'string' }, (text, part) => {
    const start = text.indexOf(part);
    return start < 0 ? '' : cut(text, start, start + part.length);
  });
}

function translate(text: string, from: string, to: string): string {
  const targets = [...to];
  // The pairs are reversed, because the first mention of a character counts.
  const replacements = new Map([...from].map((source, i) => [source, targets[i] ?? ''] as const).reverse());
  return Array.from(text, (character) => replacements.get(character) ?? character).join('');
}

export function normalizeSpace(text: string): string {
  return text
    .split(/[ \t\r\n]+/)
    .filter(Boolean)
    .join(' ');
}

export const stringFunctions: Record<string, BuiltinFunction> = {
  string: define({ parameters: ['string'], usesContext: true, returns: 'string' }, (text) => text),
  'xs:string': define({ parameters: ['value'], returns: 'string' }, (value) =>
    value === undefined ? undefined : textOf(value),
  ),
  concat: define({ parameters: ['string', 'string'], variadic: true, returns: 'string' }, (...parts) => parts.join('')),
  'string-join': define(
    { parameters: ['values', 'string'], optional: 1, returns: 'string' },
    (values, separator = '') => values.map(textOf).join(separator),
    (values, separator = '') => values.length * separator.length,
  ),
  'string-length': define({ parameters: ['string'], usesContext: true, returns: 'number' }, lengthOf),
  substring: define({ parameters: ['string', 'number', 'number'], optional: 1, returns: 'string' }, substring),
  'substring-before': around((text, start) => text.slice(0, start)),
  'substring-after': around((text, _, end) => text.slice(end)),
  contains: test((text, part) => text.includes(part)),
  'starts-with': test((text, part) => text.startsWith(part)),
  'ends-with': test((text, part) => text.endsWith(part)),
  'upper-case': define({ parameters: ['string'], returns: 'string' }, (text) => text.toUpperCase()),
  'lower-case': define({ parameters: ['string'], returns: 'string' }, (text) => text.toLowerCase()),
  'normalize-space': define(
    { parameters: ['string'], usesContext: true, returns: 'string' },
    normalizeSpace,
    effortOfSplitting,
  ),
  translate: define({ parameters: ['string', 'string', 'string'], returns: 'string' }, translate, (...texts) =>
    effortOfSplitting(texts.join('')),
  ),
};
