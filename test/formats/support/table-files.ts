import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { batchesOf, write } from './read.js';

export const IDS = ['170587115523932323', '170587115523932324'];

export const VOTABLE_FIXTURES = ['astropy', 'stilts'].flatMap((writer) =>
  ['tabledata', 'binary', 'binary2'].map((serialization) => `${writer}-${serialization}.vot`),
);
export const ECSV_FIXTURES = ['spaces.ecsv', 'commas.ecsv', 'masks.ecsv'];

export function tableFixture(name: string): Buffer {
  return readFileSync(join(__dirname, '../../fixtures/tables', name));
}

/** The values of each column, as NDJSON shows them. Whole numbers too long for a double come as strings. */
export async function columnsOf(...input: Parameters<typeof batchesOf>): Promise<Record<string, unknown[]>> {
  const lines = write('ndjson', await batchesOf(...input)).split('\n');
  const rows = lines.slice(0, -1).map((line) => JSON.parse(line.replace(/(?<=[:,[])-?\d{16,}(?=[,}\]])/g, '"$&"')));
  return Object.fromEntries(Object.keys(rows[0] ?? {}).map((name) => [name, rows.map((row) => row[name])]));
}

/** The inputs of `common` in test/fixtures/tables/write.py. */
export const COMMON_COLUMNS = {
  id: [...IDS, null],
  flag: [true, false, null],
  byte: [0, 254, 7],
  short: [-32767, 32767, null],
  int: [1 - 2 ** 31, 2 ** 31 - 1, null],
  float: [0.1, '-INF', null],
  double: [0.1, 1e300, null],
  name: ['<Vela> & "X"', '007', null],
  wide: ['é星', 'a, b', null],
  matrix: [0, 4, 8].map((first) => [first, first + 1, first + 2, first + 3]),
  spectrum: [[0.1, null], [2], []],
};

export function votable(content: string): string {
  return `<VOTABLE><RESOURCE>${content}</RESOURCE></VOTABLE>`;
}

export function tabledata(...rows: string[][]): string {
  const lines = rows.map((cells) => `\n<TR>${cells.map((cell) => `<TD>${cell}</TD>`).join('')}</TR>`);
  return `<DATA><TABLEDATA>${lines.join('')}</TABLEDATA></DATA>`;
}

export function stream(hex: string, serialization = 'BINARY'): string {
  const base64 = Buffer.from(hex.replaceAll(' ', ''), 'hex').toString('base64');
  return `<DATA><${serialization}><STREAM encoding="base64">${base64}</STREAM></${serialization}></DATA>`;
}

/** An ECSV file whose columns are given as the insides of YAML mappings. */
export function ecsv(columns: string[], body: string): string {
  return `# %ECSV 1.0\n# ---\n# datatype:\n${columns.map((column) => `# - {${column}}\n`).join('')}${body}`;
}

export const VIZIER_TABLE = [
  '#RESOURCE=yCat_1',
  '#Table\tstars:',
  '#Column\tName\t(A8)\tThe name; as listed\t[ucd=meta.id;meta.main]',
  '#Column\tDE\t(F5.1)\t[-90/90] Declination\t[ucd=pos.eq.dec]',
  '',
  'Name|DE',
  ' |deg',
  '----|-----',
  'Vela|-45.2',
  'Crab|+22.0',
  '',
].join('\n');

/** A VOTable of one column of doubles, named x, with these further attributes. `systems` stands before the table. */
export function columnTable(attributes: string, cells: readonly string[], systems = ''): string {
  const rows = cells.map((cell) => `<TR><TD>${cell}</TD></TR>`).join('');
  const field = `<FIELD name="x" datatype="double" ${attributes}/>`;
  return votable(`${systems}<TABLE>${field}<DATA><TABLEDATA>${rows}</TABLEDATA></DATA></TABLE>`);
}

interface ToolsReading {
  readonly columns: Record<string, (string | null)[]>;
  readonly units?: string[];
}

/** The files of test/fixtures/tables/write-text.py, each with what the tool that wrote it reads back. */
export const TEXT_TABLES = Object.entries<ToolsReading>(JSON.parse(tableFixture('text/expected.json').toString())).map(
  ([name, expected]) => ({ name, content: tableFixture(`text/${name}`).toString(), expected }),
);
