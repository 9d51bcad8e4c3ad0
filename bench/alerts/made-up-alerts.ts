import { createWriteStream } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { streams, Type, type Schema } from 'avsc';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';

/* Alerts with the layout and sizes of ZTF's: a detection of 103 fields, a month of earlier ones of 57, and three cutouts. */

const FIELDS = { candidate: 103, earlier: 57 };
const HISTORY_MAX = 40;
const CUTOUT_BYTES = 18_500;

export interface Detection {
  readonly jd: number;
  readonly fid: number;
  readonly ra: number | null;
  readonly dec: number | null;
  readonly magpsf: number | null;
  readonly rb: number | null;
  readonly sgscore1: number | null;
  readonly distpsnr1: number | null;
  readonly ndethist: number | null;
}

export interface Alert {
  readonly objectId: string;
  readonly candidate: Detection;
  readonly prv_candidates: readonly Detection[];
}

const KNOWN = {
  jd: 'double',
  fid: 'int',
  ra: ['null', 'double'],
  dec: ['null', 'double'],
  magpsf: ['null', 'float'],
  rb: ['null', 'float'],
  sgscore1: ['null', 'float'],
  distpsnr1: ['null', 'float'],
  ndethist: ['null', 'int'],
};
const OTHER_TYPES = ['float', 'float', 'float', 'float', 'float', 'float', 'float', 'float', 'int', 'long'];

function record(name: string, fields: Record<string, unknown>): object {
  return { type: 'record', name, fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })) };
}

/** The known fields are spread among the others. */
function fieldsOf(count: number): [name: string, type: unknown][] {
  const known = Object.entries(KNOWN);
  const stride = Math.floor(count / Object.keys(KNOWN).length);
  return Array.from({ length: count }, (_, i) =>
    i % stride === 0 && i / stride < known.length
      ? known[i / stride]
      : [`field${i}`, ['null', i === 1 ? 'string' : OTHER_TYPES[i % OTHER_TYPES.length]]],
  );
}

const CUTOUTS = ['cutoutScience', 'cutoutTemplate', 'cutoutDifference'];
const SCHEMA = record('alert', {
  objectId: 'string',
  candidate: record('candidate', Object.fromEntries(fieldsOf(FIELDS.candidate))),
  prv_candidates: ['null', { type: 'array', items: record('earlier', Object.fromEntries(fieldsOf(FIELDS.earlier))) }],
  ...Object.fromEntries(
    CUTOUTS.map((name, i) => [
      name,
      ['null', i === 0 ? record('cutout', { fileName: 'string', stampData: 'bytes' }) : 'cutout'],
    ]),
  ),
});

function* generateAlerts(count: number, historyMax: number): Generator<object> {
  const random = seededRandom(60_000);
  const stampData = Buffer.from(Uint8Array.from({ length: CUTOUT_BYTES }, () => 256 * random()));
  const other = (type: unknown): unknown =>
    type === 'float'
      ? random()
      : type === 'string'
        ? 'ztf_20260101_000000_zr_c01_o_q1_scimrefdiffimg.fits'
        : Math.floor(1e6 * random());
  /** A history entry that is only an upper limit has few values. */
  const detection = (fields: number, jd: number, isLimit: boolean): object => {
    const known: Detection = {
      jd,
      fid: 1 + Math.floor(3 * random()),
      ra: 360 * random(),
      dec: (Math.asin(1.5 * random() - 0.5) * 180) / Math.PI,
      magpsf: isLimit ? null : 21 + 1.3 * Math.log(random()),
      rb: random(),
      sgscore1: random(),
      distpsnr1: -3 * Math.log(random()),
      ndethist: Math.floor(-30 * Math.log(random())),
    };
    const others = fieldsOf(fields).map(([name, type], i) => [
      name,
      isLimit && i > 10 ? null : other((type as unknown[])[1]),
    ]);
    return { ...(Object.fromEntries(others) as object), ...known };
  };
  for (let n = 0; n < count; n++) {
    const jd = 2_461_000 + n / 1e4;
    const length = Math.floor(random() * (historyMax + 1));
    yield {
      objectId: `ZTF26${String(n).padStart(7, 'a')}`,
      candidate: detection(FIELDS.candidate, jd, false),
      prv_candidates: Array.from({ length }, (_, i) => detection(FIELDS.earlier, jd - length + i, random() < 0.4)),
      ...Object.fromEntries(CUTOUTS.map((name) => [name, { fileName: `${name}.fits.gz`, stampData }])),
    };
  }
}

/** Writes the alerts as one uncompressed Avro container. */
export async function writeAlerts(path: string, count: number, historyMax = HISTORY_MAX): Promise<void> {
  const encoder = new streams.BlockEncoder(Type.forSchema(SCHEMA as Schema));
  await pipeline(Readable.from(generateAlerts(count, historyMax)), encoder, createWriteStream(path, { flush: true }));
}
