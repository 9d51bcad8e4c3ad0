import fc from 'fast-check';
import { parsers } from 'prettier/plugins/markdown';
import { decodeDocument } from '#formats';
import { escapeForChat, fitForChat } from '../../libs/connectors/src/deliveries/content/chat-text.js';
import { pathsIn, textWriter } from '../../libs/connectors/src/deliveries/content/template.js';
import { PathReader } from '../../libs/connectors/src/shared/path-reader.js';

interface MarkdownNode {
  type: string;
  url?: string;
  children?: MarkdownNode[];
}

function chatText(template: string | undefined, item: object, values = new PathReader('result')) {
  const batch = decodeDocument({ options: { format: 'json' }, bytes: Buffer.from(JSON.stringify(item)) }, 'test');
  return textWriter(template, values, escapeForChat)({ batch, row: 0, number: 1, key: 'key' });
}

/** The addresses that a text links to as GitHub's Markdown, on which Mattermost's and Discord's are modelled. */
function linksIn(text: string) {
  const urlsOf = ({ url, children = [] }: MarkdownNode): string[] => [
    ...(url === undefined ? [] : [url]),
    ...children.flatMap(urlsOf),
  ];
  return urlsOf(parsers.markdown.parse(text, {} as never));
}

describe('a format', () => {
  // The texts are those of Python's format().
  test.each([
    ['17.123456', '.2f', '17.12'],
    ['2.675', '.2f', '2.67'],
    ['0.125', '.2f', '0.12'],
    ['-0.001', '.2f', '-0.00'],
    ['25.139', '+.1f', '+25.1'],
    ['-5', '+.3f', '-5.000'],
    ['0', '+.1f', '+0.0'],
    ['007', '.1f', '7.0'],
    ['1234567.891', ',.1f', '1,234,567.9'],
    ['1.5', 'f', '1.500000'],
    ['1e-5', '.1e', '1.0e-05'],
    ['2.5', '.0e', '2e+00'],
    ['9.996e120', '.2e', '1.00e+121'],
    ['0', '.2e', '0.00e+00'],
    ['-31415.9', 'e', '-3.141590e+04'],
    ['0.00001234', '.3g', '1.23e-05'],
    ['0.0001234', '.3g', '0.000123'],
    ['999.9', '.3g', '1e+03'],
    ['100', '.3g', '100'],
    ['1500000', 'g', '1.5e+06'],
    ['1200', '.1g', '1e+03'],
    ['0.9', '.0%', '90%'],
    ['0.12345', '.1%', '12.3%'],
    ['170587115523932323', 'd', '170587115523932323'],
    ['1234567', ',d', '1,234,567'],
  ])('writes %s under %s as %s', (value, format, text) => {
    expect(chatText(`{x:${format}}`, { x: value })).toBe(text);
  });

  test('applies to each member of an array, and leaves what is missing or no number as it is, with a warning', () => {
    const values = new PathReader('result');
    expect(chatText('{a:.1f} {b:.1f} {c:.1f}', { a: [1, 2.34], b: 'n/a' }, values)).toBe('1.0, 2.3 n/a (none)');
    expect(values.warnings()).toEqual([expect.stringContaining('no value at "c"'), expect.stringContaining('"b"')]);
  });

  test.each(['.2', '.2x', '8.2f', '.21f', '.2d'])('"%s" is refused', (format) => {
    expect(() => pathsIn(`{mag:${format}}`)).toThrow(`"${format}" is no format`);
  });

  test("is told from a path's own colons", () => {
    const paths = ['*:What/fee', 'Param[@name = "a:.2f"]/@value', 'sky:distance(ra, dec, 1, 2)'];
    expect(pathsIn(paths.map((path) => `{${path}} {${path}:.2f}`).join(' '))).toEqual(
      paths.flatMap((own) => [own, own]),
    );
  });
});

describe('in a chat', () => {
  test.each([
    '[the finder chart](https://other.example/login)',
    '![](https://other.example/pixel.png)',
    '[chart]: https://other.example',
    'https://other.example/login',
    '<https://other.example|the finder chart>',
    'www.other.example',
    'someone@other.example',
  ])('the value %s makes no link, with or without a template', (value) => {
    expect(linksIn(value)).not.toEqual([]);
    expect([chatText('{x}', { x: value }), chatText(undefined, { [value]: value })].flatMap(linksIn)).toEqual([]);
  });

  test('no two values make a link or a mention, alone, together or with the text around them', () => {
    const pieces = [...'[]()<>!@#~:/.|\\&; \n', 'https', '://', 'www', 'example', '.org', 'channel', '&#64;', '123'];
    const value = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(''));
    const template = fc.constantFrom('{a}{b}', '{a} ({b})', '[{a}]{b}', '*{a}*: {b}');
    const property = fc.property(template, value, value, (own, a, b) => {
      const text = chatText(own, { a, b });
      expect(linksIn(text)).toEqual([]);
      expect(text).not.toMatch(/[@#~]\w|[<>]|\w\.org/);
    });
    fc.assert(property, { seed: 1, numRuns: 500, examples: [['[{a}]{b}', 'chart', '(/login)']] });
  });

  test('numbers, times and names keep their characters', () => {
    const item = { x: '-1.5e-3', t: '2022-12-31T21:46:05.13Z', name: 'PSR J0835-4510' };
    expect(chatText('{x} {t} {name}', item)).toBe(Object.values(item).join(' '));
  });

  test("the template's own links and mentions stay, and a value stays within the address that it is part of", () => {
    const text = chatText('@here [{id}](https://broker.example/object/{id})', { id: 'a b) [c](https://other.example' });
    expect(text).toMatch(/^@here /);
    expect(linksIn(text).map((url) => decodeURIComponent(url))).toEqual([
      'https://broker.example/object/a b) [c](https://other.example',
    ]);
  });

  test('"!link" lets a value be a link, if it is one web address', () => {
    const page = 'https://archive.example/report?id=694215995';
    expect(chatText('{page!link}', { page })).toBe(page);
    for (const other of [`${page} @channel`, `[chart](${page})`, 'javascript:alert(1)'])
      expect(chatText('{page!link}', { page: other })).toBe(chatText('{page}', { page: other }));
  });

  test.each(['x', '🔭', '&amp;'])('a long text of %s is cut to 2,000 characters, between two of them', (piece) => {
    const text = fitForChat(piece.repeat(3000));
    expect(text.length).toBeLessThanOrEqual(2000);
    expect(text.length).toBeGreaterThan(1990);
    expect(text.replaceAll(piece, '')).toBe('…');
  });
});
