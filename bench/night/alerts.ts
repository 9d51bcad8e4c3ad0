import { Type, types, type Schema } from 'avsc';
import { seededRandom } from '../../apps/cli/src/demo/photons.js';
import { FORCED_SOURCE, OBJECT, SCHEMA_ID, SOURCE, type RecordSchema } from './schema.js';

export const BANDS = ['u', 'g', 'r', 'i', 'z', 'y'];
export const DETECTORS = 189;
/** Rubin's ids are beyond the whole numbers that a double holds. */
export const FIRST_ID = 170_094_456_272_322_680n;
/** The alerts' objects are drawn from so many. */
export const OBJECTS = 5_000_000;
const HISTORY = { detectionsMax: 120, forcedMax: 60 };
/** Encoding a new history for each alert would take longer than the benchmark. */
const HISTORIES = 1999;
const CUTOUT_BYTES = 17_280;
const CUTOUTS = 3;
const NULL = Buffer.from([0]);
const PRESENT = Buffer.from([2]);

export interface Detection {
  readonly diaSourceId: bigint;
  readonly diaObjectId: bigint;
  readonly detector: number;
  readonly midpointMjdTai: number;
  readonly ra: number;
  readonly dec: number;
  readonly snr: number;
  readonly psfFlux: number;
  readonly extendedness: number;
  readonly reliability: number;
  readonly band: string;
}

/** What the filters read of an alert. */
export interface Alert {
  readonly diaSource: Detection;
  readonly prvDiaSources: readonly Detection[];
}

interface History {
  readonly detections: readonly Detection[];
  /** The alert's fields from the earlier detections up to the cutouts. */
  readonly bytes: Buffer;
}

/** A type for 64-bit integers, since avsc's own longs are doubles. */
export const EXACT_LONG = types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (a: bigint, b: bigint) => Number(a - b),
});

function encoderOf(schema: unknown): (value: unknown) => Buffer {
  const type = Type.forSchema(schema as Schema, { registry: { long: EXACT_LONG } });
  return (value) => type.toBuffer(value);
}

const encodeLong = encoderOf('long');
const encodeBytes = encoderOf('bytes');
const encodeSource = encoderOf(SOURCE);
const encodeSources = encoderOf({ type: 'array', items: SOURCE });
const encodeForced = encoderOf({ type: 'array', items: FORCED_SOURCE });
const encodeObject = encoderOf(OBJECT);

/** Makes up alerts of the southern sky, in which no field of a detection is null. They are numbered from 0. */
export class AlertMaker {
  readonly #random = seededRandom(2026);
  readonly #histories = Array.from({ length: HISTORIES }, () => this.#makeHistory());
  readonly #cutouts = Buffer.concat(Array.from({ length: CUTOUTS }, () => [PRESENT, this.#makeCutout()]).flat());
  /** Each alert's detection and history. */
  readonly #made: { readonly source: Buffer; readonly history: History }[] = [];
  readonly alerts: Alert[] = [];

  constructor(count: number) {
    for (let number = 0; number < count; number++) {
      const diaSource = this.#makeDetection(number);
      const history = this.#histories[number % HISTORIES];
      this.#made.push({ source: encodeSource(this.#filled(SOURCE, diaSource)), history });
      this.alerts.push({ diaSource, prvDiaSources: history.detections });
    }
  }

  /** An alert as a Confluent-framed message. */
  messageOf(number: number): Buffer {
    const { source, history } = this.#made[number];
    const frame = Buffer.alloc(5);
    frame.writeUInt32BE(SCHEMA_ID, 1);
    const id = encodeLong(FIRST_ID + BigInt(number));
    return Buffer.concat([frame, id, NULL, NULL, source, history.bytes, this.#cutouts]);
  }

  #makeDetection(number: number): Detection {
    const random = this.#random;
    const snr = 5 / (1 - random()) ** 0.7;
    return {
      diaSourceId: FIRST_ID + BigInt(number),
      diaObjectId: FIRST_ID + BigInt(Math.floor(OBJECTS * random())),
      detector: Math.floor(DETECTORS * random()),
      midpointMjdTai: 61_400 + number / 3e7,
      ra: 360 * random(),
      dec: (Math.asin(1.2 * random() - 1) * 180) / Math.PI,
      snr: Math.fround(snr),
      psfFlux: Math.fround(snr * (150 + 100 * random())),
      extendedness: Math.fround(random()),
      reliability: Math.fround(random()),
      band: BANDS[Math.floor(BANDS.length * random())],
    };
  }

  #makeHistory(): History {
    const lengthUpTo = (most: number): { length: number } => ({ length: Math.floor((most + 1) * this.#random()) });
    const detections = Array.from(lengthUpTo(HISTORY.detectionsMax), (_, place) => this.#makeDetection(-1 - place));
    const earlier = encodeSources(detections.map((own) => this.#filled(SOURCE, own)));
    const forced = encodeForced(Array.from(lengthUpTo(HISTORY.forcedMax), () => this.#filled(FORCED_SOURCE)));
    const object = encodeObject(this.#filled(OBJECT));
    return { detections, bytes: Buffer.concat([PRESENT, earlier, PRESENT, forced, PRESENT, object, NULL, NULL]) };
  }

  #makeCutout(): Buffer {
    return encodeBytes(Buffer.from(Uint8Array.from({ length: CUTOUT_BYTES }, () => 256 * this.#random())));
  }

  /** A record with these values, and random ones in its other fields. */
  #filled({ fields }: RecordSchema, known: object = {}): object {
    const record: Record<string, unknown> = {};
    for (const { name, type } of fields) record[name] = this.#valueOf(typeof type === 'string' ? type : type[1]);
    return Object.assign(record, known);
  }

  #valueOf(type: string): unknown {
    const value = this.#random();
    if (type === 'boolean') return value < 0.05;
    if (type === 'int') return Math.floor(2000 * value);
    if (type === 'long') return FIRST_ID + BigInt(Math.floor(1e9 * value));
    return type === 'string' ? BANDS[Math.floor(BANDS.length * value)] : 1000 * value;
  }
}
