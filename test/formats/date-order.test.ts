import type { Batch } from '#batch';
import { contentTypeOf, decodeDocument, optionsOfContentType, type ReadOptions } from '#formats';
import { read } from './support/read.js';

const ordersOf = (batches: Batch[]) =>
  batches.flatMap((batch) =>
    Array.from(batch.bases, (_, row) => batch.shape(row).children.map(({ label }) => label.dates)),
  );
const csv = (...days: string[]) => `id,night\n${days.map((day, i) => `${i},${day}\n`).join('')}`;

test.each<[string, string, (string | undefined)[], ReadOptions?]>([
  ['a day above 12 in front', csv('01/03/2024', '14/03/2024'), ['day-first', 'day-first']],
  ['a day above 12 in the middle', csv('3/1/2024 6:00 PM', '3/14/2024 1:00 AM'), ['month-first', 'month-first']],
  ['no day above 12', csv('01/03/2024', '2024-03-14'), [undefined, 'unknown']],
  ['both orders', csv('14/03/2024', '03/14/2024'), [undefined, 'unknown']],
  ['a day above 12 too late', csv(...Array(30).fill('01/03/2024'), '14/03/2024'), [undefined, 'unknown']],
  ['no such dates at first', csv(...Array(30).fill(''), '14/03/2024'), [undefined, undefined]],
  ['the option', csv('01/03/2024'), ['month-first', 'month-first'], { dates: 'month-first' }],
  ['the option on JSON', '{"night": "01/03/2024"}', ['day-first'], { dates: 'day-first' }],
])(
  'with %s, each row has one order in the file, in a request and in a record',
  async (...[, content, expected, options]) => {
    const { parts, batches, notes, error } = await read('input', content, { options, sizes: [7] });
    expect({ notes, error }).toEqual({ notes: [] });
    const documents = parts.flatMap((part) => [...part.documents({ itemsMax: 1 })]);
    const requests = await Promise.all(
      documents.map((own) =>
        read('body', own.bytes, { options: optionsOfContentType(contentTypeOf(own.options), '') }),
      ),
    );
    const stored = documents.map((document) => decodeDocument(document, 'stored'));
    expect(documents.length).toBeGreaterThan(0);
    for (const found of [batches, stored, requests.flatMap((request) => request.batches)])
      expect(ordersOf(found)).toEqual(documents.map(() => expected));
  },
);
