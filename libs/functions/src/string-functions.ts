import { textOf } from '#batch';
import { define, type FunctionDefinition } from './definition.js';
import { subsequence } from './sequence-functions.js';

function test(holds: (text: string, part: string) => boolean): FunctionDefinition {
  return define({ parameters: ['string', 'string'], returns: 'boolean' }, holds);
}

function around(cut: (text: string, start: number, end: number) => string): FunctionDefinition {
  return define({ parameters: ['string', 'string'], returns: 'string' }, (text, part) => {
    const start = text.indexOf(part);
    return start < 0 ? '' : cut(text, start, start + part.length);
  });
}

function translate(text: string, from: string, to: string): string {
  const [sources, targets] = [[...from], [...to]];
  return [...text]
    .map((character) => (sources.includes(character) ? (targets[sources.indexOf(character)] ?? '') : character))
    .join('');
}

export function normalizeSpace(text: string): string {
  return text
    .split(/[ \t\r\n]+/)
    .filter(Boolean)
    .join(' ');
}

export const stringFunctions: Record<string, FunctionDefinition> = {
  string: define({ parameters: ['string'], usesContext: true, returns: 'string' }, (text) => text),
  'xs:string': define({ parameters: ['value'], returns: 'string' }, (value) =>
    value === undefined ? undefined : textOf(value),
  ),
  concat: define({ parameters: ['string', 'string'], variadic: true, returns: 'string' }, (...parts) => parts.join('')),
  'string-join': define(
    { parameters: ['values', 'string'], optional: 1, returns: 'string' },
    (values, separator = '') => values.map(textOf).join(separator),
  ),
  'string-length': define({ parameters: ['string'], usesContext: true, returns: 'number' }, (text) => [...text].length),
  substring: define(
    { parameters: ['string', 'number', 'number'], optional: 1, returns: 'string' },
    (text, start, length) => subsequence([...text], start, length).join(''),
  ),
  'substring-before': around((text, start) => text.slice(0, start)),
  'substring-after': around((text, _, end) => text.slice(end)),
  contains: test((text, part) => text.includes(part)),
  'starts-with': test((text, part) => text.startsWith(part)),
  'ends-with': test((text, part) => text.endsWith(part)),
  'upper-case': define({ parameters: ['string'], returns: 'string' }, (text) => text.toUpperCase()),
  'lower-case': define({ parameters: ['string'], returns: 'string' }, (text) => text.toLowerCase()),
  'normalize-space': define({ parameters: ['string'], usesContext: true, returns: 'string' }, normalizeSpace),
  translate: define({ parameters: ['string', 'string', 'string'], returns: 'string' }, translate),
};
