import { gzipSync } from 'node:zlib';
import { contentTypeOf, optionsOfContentType, readMessages, toReadOptions, decodeDocument } from '#formats';
import { fitsFixture } from './support/fits-files.js';
import { errorOf, items, objectsOf, read } from './support/read.js';

const latin1 = (text: string) => Buffer.from(text, 'latin1');
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
const declaring = (label: string, body: string) => `<?xml version="1.0" encoding="${label}"?>\n${body}`;

test.each<[string, string | undefined, Buffer, string]>([
  ['a.csv', 'windows-1252', latin1('name,n\nCaf\xe9 \x96\x80,1\n'), 'Café –€'],
  ['a.csv.gz', 'latin1', gzipSync(latin1('name,n\nCaf\xe9,1\n')), 'Café'],
  ['a.txt', 'utf-16', utf16('name\tn\r\nη🔭\t1\r\n'), 'η🔭'],
  ['a.txt', 'utf-16be', utf16('{"name": "η", "n": 1}').swap16(), 'η'],
  ['a.csv', 'shift_jis', latin1('name,n\n\x90\xaf,1\n'), '星'],
  ['a.xml', undefined, latin1(declaring('ISO-8859-1', '<r><i><name>\xe9</name><n>1</n></i></r>')), 'é'],
  ['a.xml', undefined, Buffer.from(declaring('utf-16', '<r><i><name>é</name><n>1</n></i></r>')), 'é'],
  ['a.xml', 'utf-8', Buffer.from(declaring('ISO-8859-1', '<r><i><name>é</name><n>1</n></i></r>')), 'é'],
  ['a.xml', undefined, latin1(declaring('ISO-8859-2', '<VOEvent><name>\xb3</name><n>1</n></VOEvent>')), 'ł'],
  ['a.xml', 'utf-16', utf16(declaring('UTF-16', '<VOEvent><name>η</name><n>1</n></VOEvent>')), 'η'],
])(
  '%s with encoding=%s (%#) reads the same in any chunks, and once published',
  async (source, encoding, bytes, name) => {
    for (const sizes of [[1], [Infinity]]) {
      const { batches, parts } = await read(source, bytes, { options: { encoding }, sizes });
      expect(objectsOf(batches)).toEqual([{ name, n: 1 }]);
      const [{ bytes: body, options }] = parts.flatMap((part) => [...part.documents()]);
      expect(await items('body', body, { options: optionsOfContentType(contentTypeOf(options), '') })).toEqual([
        { name, n: 1 },
      ]);
    }
  },
);

test("a packet's declaration stays true, and a packet of ASCII keeps its bytes", async () => {
  const packetOf = async (text: string) => {
    const { batches } = await read('a.xml', latin1(declaring('ISO-8859-1', `<VOEvent>${text}</VOEvent>`)));
    return batches.at(-1)?.packet(0)?.bytes.toString();
  };
  expect(await packetOf('\xe9')).toBe(declaring('UTF-8', '<VOEvent>é</VOEvent>'));
  expect(await packetOf('e')).toBe(declaring('ISO-8859-1', '<VOEvent>e</VOEvent>'));
});

test('messages in another encoding are stored as UTF-8', async () => {
  const messages = ['\xe9', '\xe8'].map((name) => latin1(`{"name":"${name}"}`));
  const spans = messages.map((bytes) => ({ bytes, start: 0, end: bytes.length }));
  const { parts } = await readMessages(spans, { options: { encoding: 'latin1' } });
  const stored = parts.flatMap((part) => [...part.documents()]).map((document) => decodeDocument(document, 'stored'));
  expect(objectsOf(stored)).toEqual([{ name: 'é' }, { name: 'è' }]);
});

test('the option leaves a binary format alone', async () => {
  const bytes = fitsFixture('types.fits');
  expect(await items('a.fits', bytes, { options: { encoding: 'latin1' } })).toEqual(await items('a.fits', bytes));
});

test.each<[Buffer, string | undefined, string]>([
  [latin1('a,b\n1,\x90\n'), 'shift_jis', 'line 2, column 3: this is not shift_jis text.'],
  [utf16('a,b\n1,2').subarray(0, -1), 'utf-16', 'line 2, column 3: this is not utf-16 text.'],
  [utf16('a,b\n1,2').swap16(), 'utf-16', 'line 1, column 1: this is not utf-16 text.'],
  [latin1(declaring('EBCDIC', '<r/>')), undefined, 'line 1: the declaration has the unknown encoding "EBCDIC".'],
])('bytes that do not fit are refused (%#)', async (bytes, encoding, message) => {
  const error = await errorOf('input', bytes, { options: { encoding } });
  expect(error).toContain(message);
  expect(error).toContain('the option encoding');
});

test('an unknown label is refused before anything is read', () => {
  expect(() => toReadOptions([['encoding', 'ansi']], 'a.csv')).toThrow(`a.csv: encoding can't be "ansi".`);
});
