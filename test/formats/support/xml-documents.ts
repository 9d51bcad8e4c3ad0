import fc from 'fast-check';
import { joined, madeOf, repeating } from './arbitraries.js';

const PLAIN = ['1', '-2.5', 'Vela', ' ', 'é', '星', '🔭', '>', '/', '='];
const ENCODED = ['&amp;', '&lt;', '&#233;', '&#x1F52D;', '&#13;', '\r\n', '\r', '\n', '\t', '\ufffd', '\u0085'];
const ASIDES = ['<!-- </a> & <b> -->', '<?target a > b?>', '<![CDATA[</a> & ]]>', '<![CDATA[]]>'];
const SPACES = ['', '', ' ', '\n  ', '\r\n', '\r'];

/** These values are mostly plain, as they must be for a template to take them. */
function value(special: readonly string[]): fc.Arbitrary<string> {
  return fc.oneof({ weight: 6, arbitrary: madeOf(PLAIN) }, madeOf([...PLAIN, ...ENCODED, ...special]));
}

/** Fixed markup, and arbitraries for the values in it. */
type Markup = (string | fc.Arbitrary<string>)[];

const attributes = fc
  .uniqueArray(
    fc.tuple(
      fc.constantFrom('id', 'é', 'p:id', 'xml:lang', 'xmlns', 'xmlns:p'),
      fc.constantFrom('"', "'"),
      fc.boolean(),
    ),
    { maxLength: 3, selector: ([name]) => name },
  )
  .map((chosen) =>
    chosen.flatMap(([name, quote, isSpaced]): Markup => [
      isSpaced ? `\n${name} = ${quote}` : ` ${name}=${quote}`,
      name.startsWith('xmlns') ? fc.constantFrom('urn:x', 'urn:y') : value([quote === '"' ? "'" : '"', ']]>']),
      quote,
    ]),
  );

function element(depth: number): fc.Arbitrary<Markup> {
  const leaf = fc.constantFrom<Markup | undefined>([value([...ASIDES, '] ', '"'])], undefined);
  const between = fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...SPACES) }, fc.constantFrom('text', ...ASIDES));
  const content =
    depth === 0
      ? leaf
      : fc.oneof(
          leaf,
          fc.array(fc.tuple(between, element(depth - 1), between), { maxLength: 3 }).map((all) => all.flat(2)),
        );
  return fc
    .tuple(fc.constantFrom('a', 'ab', 'photon', 'p:a', 'énergie'), attributes, content, fc.constantFrom('', '', ' '))
    .map(([name, own, inner, space]) => [
      `<${name}`,
      ...own,
      ...(inner ? [`${space}>`, ...inner, `</${name}${space}>`] : [`${space}/>`]),
    ]);
}

const gap = fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...SPACES) }, fc.constantFrom(ASIDES[0], ASIDES[1]));

export const xmlDocument = fc
  .tuple(
    fc.constantFrom('', '\ufeff', '<?xml version="1.0"?>\r\n', '<?xml version="1.1"?>', '<!DOCTYPE r><!-- <r> -->'),
    fc.constantFrom('r', 'r', 'a', 'p:r', 'VOEvent'),
    fc.constantFrom('', ' xmlns="urn:root"', ' note="a > b"'),
    repeating(element(2).map((markup) => joined([...markup, gap]))),
    gap,
  )
  .map(
    ([prolog, root, more, children, end]) =>
      `${prolog}<${root} xmlns:p="urn:p"${more}>${children.join('')}</${root}>${end}`,
  );

export const XML_DAMAGE = [...'<>&"\'/= x:\r\x01\ufffe', ']]>', '<a>', '</a>', '<!--', '&nbsp;', '&#0;'];
