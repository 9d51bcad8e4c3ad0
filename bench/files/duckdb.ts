import assert from 'node:assert/strict';
import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../../services/kafka.js';
import { runTool } from '../../services/processes.js';
import { secondsOf } from '../measure.js';
import type { Row } from '../suite.js';
import { writePhotons, writeTable } from './photons.js';
import { ceilingRow, race, rowOf, run } from './race.js';

const REQUIREMENTS = 'bench/files/requirements.txt';
/** The script that runs DuckDB. Its arguments are the folder with DuckDB, and the statement. */
const PROGRAM = 'import sys; sys.path.insert(0, sys.argv[1]); import duckdb; duckdb.sql(sys.argv[2])';
const FILTER =
  'SELECT ra, dec, phc, en, det_time FROM photons WHERE ra BETWEEN 120 AND 138 AND dec BETWEEN -49 AND -40';
const GROUPS = 'SELECT phc, count(*) AS n, avg(en) AS mean_en, max(dec) AS top FROM photons GROUP BY phc';
const NUMBER = /-?\d+(?:\.\d+)?(?:e[-+]?\d+)?/g;
/** Only this many digits are compared, since StarGlobe and DuckDB add up in different orders. */
const DIGITS = 9;

/** Installs DuckDB if that has not been done yet. */
function duckdbFolder(): string {
  const folder = cacheFolder('duckdb', [REQUIREMENTS]);
  if (!existsSync(folder)) {
    runTool('python3', ['-m', 'venv', `${folder}.tools`]);
    runTool(`${folder}.tools/bin/pip`, ['install', '--quiet', '--target', `${folder}.new`, '-r', REQUIREMENTS]);
    renameSync(`${folder}.new`, folder);
  }
  return folder;
}

/** Normalizes the numbers of each line for comparing. Groups may come in any order. */
function numbersIn(path: string): string[] {
  const spell = (line: string): string =>
    (line.match(NUMBER) ?? []).map((own) => Number(own).toPrecision(DIGITS)).join();
  return readFileSync(path, 'latin1').split('\n').map(spell).sort();
}

function compare(folder: string, query: string, format: 'csv' | 'ndjson'): [ours: number, theirs: number] {
  const table = join(folder, `photons.${format}`);
  const ours = join(folder, `ours.${format}`);
  const theirs = join(folder, `duckdb.${format}`);
  const statement = `COPY (${query.replace('FROM photons', `FROM '${table}'`)}) TO '${theirs}'`;
  const args = ['-c', PROGRAM, duckdbFolder(), statement];
  const [{ seconds }, duckdbSeconds] = race(
    `SQL, ${format}`,
    () => run(['-e', query, '--stream', `photons=${table}`, '--format', format], ours),
    () => secondsOf('python3', args),
  );
  assert.deepEqual(numbersIn(ours), numbersIn(theirs));
  return [seconds, duckdbSeconds];
}

export async function duckdb(folder: string): Promise<Row[]> {
  const photons = await writePhotons(folder);
  const csv = writeTable(photons, 'csv');
  writeTable(photons, 'ndjson');
  const rowFor = (work: string, [ours, theirs]: readonly number[], times?: number): Row =>
    rowOf(work, ours, 'DuckDB from Python', theirs, times);
  const filtering = compare(folder, FILTER, 'csv');
  return [
    rowFor('`run`, a SQL filter on a million photons as CSV', filtering, 1),
    ceilingRow(filtering[0], [csv], folder),
    rowFor('The same as NDJSON', compare(folder, FILTER, 'ndjson')),
    rowFor('A grouped aggregate of the CSV', compare(folder, GROUPS, 'csv')),
  ];
}
