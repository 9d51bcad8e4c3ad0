import type { KafkaSource } from '#control';
import type { MessageSettings } from '#formats';
import { KafkaMessageReader } from '../../libs/connectors/src/sources/kafka/kafka-message-reader.js';
import { decodeBatch } from '../../libs/kafka/src/batches/decode-batch.js';
import { encodeBatch, sizeBound, type MessageContent } from '../../libs/kafka/src/batches/encode-batch.js';
import { container, encoded, OLD_ALERT } from '../formats/support/avro-files.js';
import { objectsOf, write } from '../formats/support/read.js';

async function read(
  contents: (MessageContent | string)[],
  preset?: KafkaSource['preset'],
  settings: MessageSettings = {},
) {
  const sent = contents.map((own) => (typeof own === 'string' ? { value: Buffer.from(own) } : own));
  const size = sent.reduce((sum, own) => sum + sizeBound(own), 0);
  const batch = await decodeBatch(
    Buffer.concat(encodeBatch({ messages: sent, size }, { producerId: '1', producerEpoch: 0 }, 0)),
  );
  const { parts, rejected } = await new KafkaMessageReader(preset, settings).read(batch.messages);
  const batches = parts.map((part) => part.batch);
  return {
    items: objectsOf(batches),
    text: write('ndjson', batches),
    rejected: rejected.map(({ message }) => message.offset),
  };
}

const BURST = `TITLE:           GCN/SWIFT NOTICE
NOTICE_DATE:     Fri 07 Sep 12 00:24:36 UT
NOTICE_TYPE:     Swift-BAT GRB Position
TRIGGER_NUM:     532871,   Seg_Num: 0
GRB_RA:           74.741d {+04h 58m 58s} (J2000),
                  74.893d {+04h 59m 34s} (current),
                  74.143d {+04h 56m 34s} (1950)
GRB_DEC:          -9.314d {-09d 18' 49"} (J2000),
                  -9.295d {-09d 17' 42"} (current),
                  -9.389d {-09d 23' 20"} (1950)
GRB_ERROR:       3.00 [arcmin radius, statistical only]
GRB_INTEN:       4622 [cnts]    Image_Peak=154 [image_cnts]
GRB_DATE:        16177 TJD;   251 DOY;   12/09/07
GRB_TIME:        1463.08 SOD {00:24:23.08} UT
SOLN_STATUS:     0x3
SUN_POSTN:       165.99d {+11h 03m 57s}   +5.99d {+05d 59' 24"}
GAL_COORDS:      208.52,-29.21 [deg] galactic lon,lat of the burst (or transient)
COMMENTS:        SWIFT-BAT GRB Coordinates.  
COMMENTS:        Note: this is a rate trigger.  
`;

const MERGER = `TITLE:            GCN/LVC NOTICE
NOTICE_DATE:      Thu 25 Apr 19 09:00:56 UT
TRIGGER_NUM:      S190425z
TRIGGER_DATE:     18598 TJD;   115 DOY;   2019/04/25 (yyyy/mm/dd)
TRIGGER_TIME:     29885.017147 SOD {08:18:05.017147} UT
GROUP_TYPE:       1 = CBC
FAR:              4.538e-13 [Hz]  (one per 25506040.0 days)
PROB_NS:          1.00 [range is 0.0-1.0]
PROB_BBH:         undefined
SKYMAP_FITS_URL:  https://gracedb.example/S190425z/bayestar.fits.gz
`;

describe("GCN's classic text", () => {
  test.each(['\n', '\r\n'])('gives numbers, degrees of J2000 and instants, with the line end %j', async (lineEnd) => {
    const notice = BURST.replaceAll('\n', lineEnd);
    expect((await read([notice])).items).toEqual([
      {
        title: 'GCN/SWIFT NOTICE',
        notice_date: '2012-09-07T00:24:36Z',
        notice_type: 'Swift-BAT GRB Position',
        trigger_num: 532871,
        seg_num: 0,
        grb_ra: 74.741,
        grb_dec: -9.314,
        grb_error: 0.05,
        grb_inten: 4622,
        grb_date: '2012-09-07',
        grb_time: '2012-09-07T00:24:23.08Z',
        soln_status: '0x3',
        sun_postn: { ra: 165.99, dec: 5.99 },
        gal_coords: { lon: 208.52, lat: -29.21 },
        comments: 'SWIFT-BAT GRB Coordinates.\nNote: this is a rate trigger.',
        ra: 74.741,
        dec: -9.314,
        units: {
          grb_ra: 'deg',
          grb_dec: 'deg',
          grb_error: 'deg',
          grb_inten: 'cnts',
          sun_postn: 'deg',
          gal_coords: 'deg',
        },
        text: notice,
      },
    ]);
  });

  test('gives codes with their names, and no position where there is none', async () => {
    expect((await read([MERGER])).items).toEqual([
      {
        title: 'GCN/LVC NOTICE',
        notice_date: '2019-04-25T09:00:56Z',
        trigger_num: 'S190425z',
        trigger_date: '2019-04-25',
        trigger_time: '2019-04-25T08:18:05.017147Z',
        group_type: 1,
        group_type_name: 'CBC',
        far: 4.538e-13,
        prob_ns: 1,
        prob_bbh: null,
        skymap_fits_url: 'https://gracedb.example/S190425z/bayestar.fits.gz',
        units: { far: 'Hz' },
        text: MERGER,
      },
    ]);
  });

  test('is not looked for in a source of another format', async () => {
    expect((await read([BURST], undefined, { options: { format: 'xml' } })).rejected).toEqual([0]);
  });
});

describe("Hopskotch's envelope", () => {
  test('gives its content, in either order of its members and with long ids whole', async () => {
    const content = '{"id": 170587115523932323, "name": "é", "format": "x"}';
    const { text } = await read([
      `{"format": "blob", "content": ${content}}\n`,
      `{"content":${content},"format":"voevent"}`,
    ]);
    expect(text).toBe('{"id":170587115523932323,"name":"é","format":"x"}\n'.repeat(2));
  });

  test('gives a document that is sent as a string', async () => {
    const blobs = [MERGER, '<event><n>1</n></event>'].map((content) => JSON.stringify({ format: 'blob', content }));
    expect((await read(blobs)).items).toMatchObject([{ trigger_num: 'S190425z' }, { n: 1 }]);
  });

  test('may name any format only with the preset', async () => {
    const envelope = { format: 'snewsalert', content: { n: 1 } };
    expect((await read([JSON.stringify(envelope)], 'hopskotch')).items).toEqual([{ n: 1 }]);
    expect((await read([JSON.stringify(envelope)])).items).toEqual([envelope]);
  });

  test('is not taken off what only looks like it, or what has no document inside', async () => {
    const kept = [
      { format: 'blob', content: { n: 1 }, sender: 'x' },
      { format: 'blob', content: 'clear skies' },
      { format: 'blob', content: 5 },
    ];
    const labelled = { format: 'blob', content: { n: 1 } };
    const withHeader = { value: Buffer.from(JSON.stringify(labelled)), headers: { _format: 'json' } };
    const cutOff = '{"format": "blob", "content": {"n": 1}';
    expect(await read([...kept.map((own) => JSON.stringify(own)), withHeader, cutOff], 'hopskotch')).toMatchObject({
      items: [...kept, labelled],
      rejected: [4],
    });
  });
});

test('a schema in the key reads one bare record, and a value that is shorter or longer is a reject', async () => {
  const key = JSON.stringify(OLD_ALERT);
  const record = (id: number) => encoded(OLD_ALERT, { id, mag: 17.5 });
  const { items, rejected } = await read([
    { key, value: record(1) },
    { key, value: record(2).subarray(0, -1) },
    { key, value: Buffer.concat([record(3), record(3)]) },
    { key, value: container(OLD_ALERT, [{ id: 4, mag: 17.5 }]) },
    { key: '{"id": 5}', value: Buffer.from('{"id": 5}') },
    { key, value: record(6) },
  ]);
  expect(items.map(({ id }) => id)).toEqual([1, 4, 5, 6]);
  expect(rejected).toEqual([1, 2]);
});
