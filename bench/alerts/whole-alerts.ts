import assert from 'node:assert/strict';
import { createWriteStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { streams, Type, type Schema } from 'avsc';
import { ceilingRow, race, rowOf, run } from '../files/race.js';
import { measure } from '../measure.js';
import { AlertMaker, EXACT_LONG, FIRST_ID } from '../night/alerts.js';
import { ALERT } from '../night/schema.js';
import type { Row } from '../suite.js';

const ALERTS = 500;
const FRAME_BYTES = 5;

async function writeContainer(path: string): Promise<void> {
  const maker = new AlertMaker(ALERTS);
  const type = Type.forSchema(ALERT as Schema, { registry: { long: EXACT_LONG } });
  const alerts = maker.alerts.map((_, number): unknown =>
    type.fromBuffer(maker.messageOf(number).subarray(FRAME_BYTES)),
  );
  await pipeline(Readable.from(alerts), new streams.BlockEncoder(type), createWriteStream(path, { flush: true }));
}

function linesOf(path: string): string[] {
  return readFileSync(path, 'utf8').trimEnd().split('\n');
}

/** StarGlobe writes a 32-bit float with the fewest digits, so numbers are compared at that width. */
function valuesOf(line: string): unknown {
  return JSON.parse(line, (_, value: unknown) => (typeof value === 'number' ? Math.fround(value) : value));
}

export async function wholeAlerts(folder: string): Promise<Row[]> {
  const file = join(folder, 'alerts.avro');
  const ofAvsc = join(folder, 'avsc.ndjson');
  await writeContainer(file);
  const [ndjson, csv] = ['ndjson', 'csv'].map((format) =>
    race(
      `Whole alerts, ${format}`,
      () => run(['-e', 'SELECT * FROM rubin', '--stream', `rubin=${file}`, '--format', format], join(folder, format)),
      () => measure([join(__dirname, 'avsc-dump.js'), file], ofAvsc).seconds,
    ),
  );
  assert.deepEqual(linesOf(join(folder, 'ndjson')).map(valuesOf), linesOf(ofAvsc).map(valuesOf));
  const [, ...rows] = linesOf(join(folder, 'csv'));
  assert.deepEqual(
    rows.map((row) => row.slice(0, row.indexOf(','))),
    Array.from({ length: ALERTS }, (_, number) => String(FIRST_ID + BigInt(number))),
  );
  const peer = 'avsc with JSON.stringify';
  return [
    rowOf(`\`run\`, ${ALERTS} whole Rubin alerts as NDJSON`, ndjson[0].seconds, peer, ndjson[1], 1),
    rowOf('The same as CSV', csv[0].seconds, peer, csv[1], 1),
    ceilingRow(ndjson[0].seconds, [file], folder),
  ];
}
