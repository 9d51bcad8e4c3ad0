import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { decodeDocument, readMessages, type MessageSettings } from '#formats';
import { SEED } from './support/arbitraries.js';
import { container, OLD_ALERT } from './support/avro-files.js';
import { objectsOf } from './support/read.js';

async function read(messages: (string | Buffer)[], settings: MessageSettings = {}) {
  const { parts, faults } = await readMessages(
    messages.map((message) => ({ bytes: Buffer.from(message), start: 0, end: Buffer.byteLength(message) })),
    settings,
  );
  return { items: objectsOf(parts.map(({ batch }) => batch)), faults: Object.fromEntries(faults) };
}

test('formats may change from one message to the next, and an XML root is one item', async () => {
  const alert = container(OLD_ALERT, [{ id: 3, mag: 18.5 }]);
  expect(await read(['{"id": 1}', '<alert><id>2</id><mag>17</mag></alert>', alert, '\ufeff{\n "id": 4\n}\n'])).toEqual({
    items: [{ id: 1 }, { id: 2, mag: 17 }, { id: 3, mag: 18.5 }, { id: 4 }],
    faults: {},
  });
});

test('text is taken for CSV, and gzip is opened, only when the format is given', async () => {
  const messages = ['id;mag\n1;17,5\n', gzipSync('id,mag\n2,18\n')];
  expect(await read(messages)).toEqual({
    items: [],
    faults: { 0: expect.stringContaining('give the'), 1: expect.any(String) },
  });
  expect((await read(messages, { options: { format: 'csv' } })).items).toEqual([
    { id: 1, mag: 17.5 },
    { id: 2, mag: 18 },
  ]);
});

test('messages that share a batch are stored as they read, whole or in part', async () => {
  const bytes = Buffer.from('..{"id": 1}..{"id": -99}.. {"id": 3}\n');
  const spans = [
    [2, 11],
    [13, 24],
    [26, 37],
  ].map(([start, end]) => ({ bytes, start, end }));
  const { parts } = await readMessages(spans, { options: { missing: ['-99'] } });
  const stored = (rows?: number[]) =>
    objectsOf([...parts[0].documents({ rows })].map((document) => decodeDocument(document, 'stored')));
  expect(parts).toHaveLength(1);
  expect(stored()).toEqual([{ id: 1 }, { id: null }, { id: 3 }]);
  expect(stored([0, 2])).toEqual([{ id: 1 }, { id: 3 }]);
});

test('a message is read as JSON.parse reads it alone, whatever its neighbours are', async () => {
  const whole = fc.nat(99).map((id) => `{"id": ${id}}`);
  const broken = fc.constantFrom(
    '{"id":',
    '{"a": [',
    '1]}',
    '{"id": 1',
    '}',
    '',
    ' ',
    '{"id": "',
    '{"id": 1}}',
    '{"a": [{}',
    '{}]}',
    '{"a": "}',
    '{"}',
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.oneof({ arbitrary: whole, weight: 3 }, broken), { maxLength: 8 }),
      async (messages) => {
        const parsed = await Promise.all(messages.map((text) => new Response(text).json().catch(() => undefined)));
        const { items, faults } = await read(messages);
        expect(items).toEqual(parsed.filter(Boolean));
        expect(Object.keys(faults).map(Number)).toEqual(parsed.flatMap((value, index) => (value ? [] : index)));
      },
    ),
    { seed: SEED, numRuns: 200 },
  );
});
