import { batchesOf, errorOf, items, write } from './support/read.js';

test.each([
  ['a.json', '{\n"a": 1\n}\n{"a": 2}'],
  ['a.json', '[{"a": 1}, {"a": 2}]'],
  ['a.ndjson', '{"a": 1}\r\n\r\n{"a": 2}'],
  ['a.ndjson', '[{"a": 1}, {"a": 2}]'],
])('%s with %j has two items', async (name, content) => {
  expect(await items(name, content)).toEqual([{ a: 1 }, { a: 2 }]);
});

test('a line of NDJSON that is an array of numbers is one item', async () => {
  expect(await items('a.ndjson', '[1, 2]\n')).toEqual([{ item: [1, 2] }]);
});

test('numbers keep every digit, and strings stay strings', async () => {
  const line = '{"id":18446744073709551615,"x":0.12345678901234567890,"s":"12","one":[1],"none":[],"ok":true}\n';
  expect(write('ndjson', await batchesOf('a.json', line))).toBe(line);
});

test("Python's NaN is missing, and its infinities are numbers", async () => {
  expect(await items('a.json', '{"a": NaN, "b": Infinity, "c": -Infinity}')).toEqual([
    { a: null, b: 'INF', c: '-INF' },
  ]);
});

test('an array is a repeated child, and the members of an inner one are named item', async () => {
  expect(write('xml', await batchesOf('a.json', '{"a": [1, [2, 3]]}'))).toContain(
    '<item><a>1</a><a><item>2</item><item>3</item></a></item>',
  );
});

test.each([
  ['{"a": 1}\n{"a": None}', 'line 2, column 7: the JSON is malformed: expected a value, but found "None".'],
  ["{'a': 1}", `line 1, column 2: the JSON is malformed: expected a name in double quotes, but found "'".`],
  ['[{"a": 1},\n]', 'line 2, column 1: the JSON is malformed: expected a value, but found "]".'],
  ['[{"a": 1}\n{"a": 2}]', 'line 2, column 1: the JSON is malformed: expected "," or "]", but found "{".'],
  ['{"a": "b\n"}', 'line 1, column 9: the JSON is malformed: a string is not closed on its line'],
  ['{"a": "C:\\data"}', 'line 1, column 7: the JSON is malformed: this string has a backslash that starts no escape.'],
  ['{"a": 1}\n{"a": ', 'line 2, column 1: the input ends inside the item that starts here. It may be cut off.'],
  ['[{"a": 1}', 'line 1, column 10: the input ends before the closing "]". It may be cut off.'],
])('%j is refused, however it arrives', async (content, message) => {
  expect(await errorOf('a.json', content)).toContain(`a.json, ${message}`);
  expect(await errorOf('a.json', content, { sizes: [1] })).toContain(`a.json, ${message}`);
});
