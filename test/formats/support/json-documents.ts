import fc from 'fast-check';
import { anyText, joined, madeOf, repeating } from './arbitraries.js';

const number = fc.oneof(
  fc.integer().map(String),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.constantFrom('null', '0', '-0.0', '1E+2', '18446744073709551615'),
);
const string = fc.oneof(
  { weight: 4, arbitrary: madeOf([...'a1 é🔭,:{}[]']).map((text) => `"${text}"`) },
  anyText.map((text) => JSON.stringify(text)),
  fc.constant(String.raw`"\u00e9\/\ud83d\udd2d"`),
);
const boolean = fc.boolean().map(String);
const space = fc.constantFrom('', '', ' ', '\r\n\t');

/** Each value is an arbitrary for JSON texts that differ only in their numbers, strings and truth values. */
type Kind = fc.Arbitrary<fc.Arbitrary<string>>;

function list(open: string, entries: fc.Arbitrary<string>[], close: string, pad: string): fc.Arbitrary<string> {
  return joined([open, pad, ...entries.flatMap((entry, i) => (i === 0 ? [entry] : [`,${pad}`, entry])), close]);
}

function object(depth: number): Kind {
  const key = fc.constantFrom('a', 'b', 'magnitude', '', 'é "q"', 'item');
  const members = fc.uniqueArray(fc.tuple(key, kind(depth)), { maxLength: 4, selector: ([name]) => name });
  return fc.tuple(members, space).map(([chosen, pad]) => {
    const entries = chosen.map(([name, value]) => joined([`${JSON.stringify(name)}${pad}:`, value]));
    return list('{', entries, '}', pad);
  });
}

function kind(depth: number): Kind {
  const scalar = fc.constantFrom(number, string, boolean);
  if (depth === 0) return scalar;
  const array = fc
    .tuple(fc.array(kind(depth - 1), { maxLength: 3 }), space)
    .map(([entries, pad]) => list('[', entries, ']', pad));
  return fc.oneof(scalar, array, object(depth - 1));
}

export const jsonArray = repeating(fc.oneof(object(2), kind(2))).map((values) => `[${values.join(',\n')}]`);

export const jsonLines = repeating(object(2)).map((values) =>
  values.map((value) => `${value.replaceAll('\r\n', '')}\n`).join(''),
);

export const JSON_DAMAGE = [...'{}[]",:\\ 0.-ex\n\x01é', 'true', 'nul'];
