import { equal, ok } from 'node:assert';
import { readFileSync } from 'node:fs';
import type { Batch } from '#batch';
import * as records from '#records';
import { avroFixture } from '../formats/support/avro-files.js';
import { fitsFixture } from '../formats/support/fits-files.js';
import { read } from '../formats/support/read.js';
import { tableFixture } from '../formats/support/table-files.js';
import { fuzz } from './support/fuzz.js';
import { useFully } from './support/readings.js';
import { withoutChecksum } from './support/records.js';

// Records of version 1 have no checksum, so their decoders meet any damage. A changed value can't be seen in them.

const INPUTS = {
  'a.xml': '<r><a id="1"><b>é</b></a><a><b>2</b><b/></a></r>',
  'a.ndjson': '{"a":1,"b":[true,"x"]}\n{"a":null}\n',
  'a.csv': 'a,b\n1,x\n2,y\n',
  'a.avro': avroFixture('null'),
  'a.fits': fitsFixture('variable.fits'),
  'a.vot': tableFixture('stilts-binary2.vot'),
};
const PROGRESS = { seen: 3, expired: 0, emitted: 2, rejected: 1, warnings: ['late'], isEnded: true };
const NOTES: records.FlowNotes = { fields: [{ kind: 'element', name: 'a', children: [] }] };

function useRows(record: Buffer) {
  const { length, unpack } = records.decodeRows(record);
  const { batch, offsets } = unpack();
  useFully(batch);
  equal(`${batch.length} ${offsets.length}`, `${length} ${length}`);
}

const USES: Record<string, (record: Buffer) => unknown> = {
  items: (record) => useFully(records.decodeItems(record, 0)),
  results: (record) => [records.signatureOf(record), useFully(records.decodeResults(record))],
  rows: useRows,
  'the end of a flow'(record) {
    const { lastRows } = records.decodeFlowEnd(record);
    if (lastRows) useRows(lastRows);
  },
  closing(record) {
    const { seen, emitted } = records.sumProgress([records.decodeClosing(record)]);
    ok(Number.isInteger(seen + emitted + records.signatureOf(record)));
  },
  reject: (record) => new Date(records.decodeReject(record).rejectedMs).toISOString(),
  region: records.decodeRegion,
};
const samples: Record<string, Buffer[]> = {};

beforeAll(async () => {
  const readings = await Promise.all(Object.entries(INPUTS).map(([name, content]) => read(name, content)));
  const parts = readings.flatMap((reading) => reading.parts).filter(({ batch }) => batch.length > 0);
  const batches: Batch[] = parts.flatMap(({ batch }) => [batch, batch.pick(Int32Array.of(1, 1, 0))]);
  const results = batches.map(records.encodeResults);
  const rows = batches.map((batch) => records.encodeRows({ batch, offsets: batch.bases.map((_, row) => row) }, NOTES));
  Object.assign(samples, {
    items: parts.flatMap((part) => [...part.documents()].map(records.encodeItems)),
    results: [...results, records.signResults({ serial: 7, count: 2, bytes: results[0] })],
    rows,
    'the end of a flow': [records.encodeFlowEnd({ failure: 'too large', lastRows: rows[0] })],
    closing: [records.signResults({ serial: 7, count: 0, bytes: records.encodeClosing(PROGRESS) })],
    reject: [records.encodeReject({ source: 's', position: '1', reason: 'no JSON', rejectedMs: 1.7e12 })],
    region: [records.encodeRegion(readFileSync('test/fixtures/sky/ascii.moc'))],
  });
});

for (const [kind, use] of Object.entries(USES)) {
  test(`no flipped bit gets past the checksum of a record of ${kind}`, async () => {
    const [record] = samples[kind].toSorted((a, b) => a.length - b.length);
    await use(record);
    await use(withoutChecksum(record));
    for (let bit = 0; bit < 8 * record.length; bit++) {
      const flipped = Buffer.from(record);
      flipped[bit >> 3] ^= 1 << (bit & 7);
      await expect(async () => use(flipped)).rejects.toThrow(/^a stored record is damaged: .*fails its checksum/);
    }
  });

  fuzz(
    `a record of ${kind} is decoded, or said to be damaged`,
    200,
    (mutator) => mutator.mutate({ samples: samples[kind].map(withoutChecksum) }),
    async (record) => {
      try {
        await use(record);
        return 'accepted';
      } catch (error) {
        const { message } = error as Error;
        if (
          !/^a stored record is damaged|in the bundle is damaged|needs a newer StarGlobe|StarGlobe did not write/.test(
            message,
          )
        )
          throw error;
        return 'refused';
      }
    },
  );
}
