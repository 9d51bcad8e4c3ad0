import { join } from 'node:path';
import { crc32c } from '@node-rs/crc32';
import { decodeItems } from '#records';
import { decodeBatch, splitBatches } from '../../libs/kafka/src/batches/decode-batch.js';
import { Ledger } from '../../libs/log/src/kafka/streams/ledger.js';
import type { PartitionReader } from '../../libs/kafka/src/consumer/partition-reader.js';
import { chunksOf } from '../../libs/log/src/kafka/records/chunks.js';
import { RecordReader } from '../../libs/log/src/kafka/records/record-reader.js';
import { objectsOf } from '../formats/support/read.js';
import { readArchive } from './support/archive.js';
import { LARGE_ITEM } from './support/items.js';
import { FIXTURES, RELEASES } from './support/releases.js';

/** Stands in for the broker, which answers a fetch with the bytes of its file. */
async function partitionOf(segment: Buffer) {
  const all = await Promise.all(splitBatches(segment).map(decodeBatch));
  const end = all.at(-1)!.end;
  const fetch = async (offset: number) => {
    const batches = all.filter((batch) => batch.end > offset);
    const messages = batches.flatMap((batch) => batch.messages).filter((message) => message.offset >= offset);
    return { batches, messages, next: end, logStart: 0, stableEnd: end, logEnd: end };
  };
  const target = { topic: 'ledger.stream.s', partition: 0 };
  return { target, fetch, start: async () => 0, stableEnd: async () => end } as unknown as PartitionReader;
}

/** A copy in which each `text` has a 2 in place of its last 1, with checksums to match. */
function withVersion2(segment: Buffer, text: string) {
  expect(segment.includes(text)).toBe(true);
  const copy = Buffer.from(segment.toString('latin1').replaceAll(text, text.replace(/1(?=\D*$)/, '2')), 'latin1');
  for (const batch of splitBatches(copy)) batch.writeUInt32BE(crc32c(batch.subarray(21)), 17);
  return copy;
}

describe.each(RELEASES)("the broker's files of %s", (release) => {
  let stream: Buffer;
  let ledger: Buffer;

  beforeAll(async () => {
    const files = await readArchive(join(FIXTURES, release, 'kafka.tar.br'));
    stream = files.get('stream.log')!;
    ledger = files.get('ledger.log')!;
  });

  test('give the items, one of them from three pieces', async () => {
    const partition = await partitionOf(stream);
    const { messages } = await partition.fetch(0, { maxBytes: Infinity });
    expect(chunksOf(messages).filter(({ first }) => first === 2)).toHaveLength(3);
    const { records } = await new RecordReader(partition).read(0);
    const items = objectsOf(records.map(({ bytes, first }) => decodeItems(bytes, first)));
    expect(items).toEqual([{ n: 1 }, { n: 2 }, LARGE_ITEM, { n: 4 }]);
  });

  test('have each item at its position', async () => {
    const reader = new RecordReader(await partitionOf(stream));
    expect((await reader.read(3)).records).toMatchObject([{ first: 3, count: 1 }]);
    expect(await reader.extent()).toMatchObject({ start: 0, end: 4 });
  });

  test('give the ledger its count, its end and its keys', async () => {
    const read = new Ledger(await partitionOf(ledger));
    await read.catchUp();
    expect(read.tail).toMatchObject({ partitions: { 0: { end: 4 } }, isEnded: true });
    expect(Object.fromEntries(read.receipts)).toMatchObject({ 'night-1': { accepted: 2 }, 'night-2': { accepted: 1 } });
  });

  test('are refused with a higher version in a message', async () => {
    // The header's name, the length of its value, and the version.
    const reader = new RecordReader(await partitionOf(withVersion2(stream, 'starglobe\x121 ')));
    await expect(reader.read(0)).rejects.toThrow('a message has version 2, which needs a newer StarGlobe');
  });

  test('are refused with a higher version in the ledger, each time', async () => {
    const read = new Ledger(await partitionOf(withVersion2(ledger, '"version":1')));
    for (let attempt = 0; attempt < 2; attempt++)
      await expect(read.catchUp()).rejects.toThrow('ledger.stream.s has version 2, which needs a newer StarGlobe');
  });
});
