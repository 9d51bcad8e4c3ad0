import fc from 'fast-check';
import Decoder from 'kafkajs/src/protocol/decoder';
import { decodeBatch } from '../../libs/kafka/src/batches/decode-batch.js';
import { encodeBatch, sizeBound, type MessageContent } from '../../libs/kafka/src/batches/encode-batch.js';
import { SEED } from '../formats/support/arbitraries.js';

const theirs = (path: string) => jest.requireActual(`kafkajs/src/protocol/recordBatch/${path}`);
const AUTHOR = { producerId: '9007199254740993', producerEpoch: 3 };
const text = fc.string({ unit: 'grapheme', maxLength: 80 });
const contents = fc.array(
  fc.record({
    key: fc.option(text, { nil: undefined }),
    value: fc.option(fc.nat(20_000).map((length) => Buffer.alloc(length, `${length}é`))),
    headers: fc.dictionary(fc.constantFrom('a', 'content-type', 'ü'), text),
  }),
  { minLength: 1, maxLength: 80, size: 'medium' },
);

function plain({ key, value, headers = {} }: { key?: unknown; value: Buffer | null; headers?: object }) {
  const entries = Object.entries(headers).map(([name, own]) => [name, String(own)]);
  return { key: key?.toString(), value: value?.toString('latin1'), entries };
}

function encode(messages: MessageContent[], sequence: number) {
  const size = messages.reduce((sum, own) => sum + sizeBound(own), 0);
  return Buffer.concat(encodeBatch({ messages, size }, AUTHOR, sequence));
}

async function encodedByKafkajs(messages: MessageContent[], firstOffset = 0): Promise<Buffer> {
  const records = messages.map((message, offsetDelta) =>
    theirs('record/v0')({ ...message, offsetDelta, timestampDelta: 2 ** 40 }),
  );
  const batch = { ...AUTHOR, firstOffset, records, transactional: true, lastOffsetDelta: records.length - 1 };
  return (await theirs('v0').RecordBatch(batch)).buffer;
}

test('kafkajs reads the batches that the log writes, and agrees on their checksums', () =>
  fc.assert(
    fc.asyncProperty(contents, async (messages) => {
      const bytes = encode(messages, 7);
      const batch = await theirs('v0/decoder')(new Decoder(bytes));
      expect(batch).toMatchObject({ ...AUTHOR, firstSequence: 7, inTransaction: true });
      expect(batch.records.map(plain)).toEqual(messages.map(plain));
      expect(bytes.readUInt32BE(17)).toBe(theirs('crc32C')(bytes.subarray(21)));
    }),
    { seed: SEED, numRuns: 25 },
  ));

test('the log reads the batches that kafkajs writes', () =>
  fc.assert(
    fc.asyncProperty(contents, async (messages) => {
      const batch = await decodeBatch(await encodedByKafkajs(messages, 2 ** 40));
      expect(batch).toMatchObject({ end: 2 ** 40 + messages.length, producer: AUTHOR.producerId });
      expect(batch.messages.map(plain)).toEqual(messages.map(plain));
      expect(batch.messages.map(({ offset }) => offset - 2 ** 40)).toEqual([...messages.keys()]);
    }),
    { seed: SEED, numRuns: 25 },
  ));

test('a batch that is cut off anywhere, or claims more messages than it has, is refused', async () => {
  const bytes = encode([{ key: 'k', value: Buffer.from('value'), headers: { a: 'b' } }], 0);
  for (let length = 0; length < bytes.length; length++)
    await expect(decodeBatch(bytes.subarray(0, length))).rejects.toThrow();
  bytes.writeInt32BE(2 ** 31 - 1, 57);
  bytes.writeUInt32BE(theirs('crc32C')(bytes.subarray(21)), 17);
  await expect(decodeBatch(bytes)).rejects.toThrow('no end');
});

test('a change to any byte that the checksum covers is noticed', async () => {
  const bytes = await encodedByKafkajs([{ key: 'k', value: Buffer.from('{"mag": 1.5}') }], 40);
  for (let at = 17; at < bytes.length; at++) {
    const changed = Buffer.from(bytes);
    changed[at] ^= 8;
    await expect(decodeBatch(changed)).rejects.toThrow("the batch at offset 40 doesn't fit its checksum");
  }
});
