import type { CoordinateSystem } from '#batch';
import { coordinateSystem } from '../../coordinates/coordinate-system.js';
import { systemsOfSkyCoords } from '../../coordinates/sky-coords.js';
import { MEGABYTE } from '../../limits.js';
import { InputError } from '../../reading/input-error.js';
import type { InputPage } from '../../reading/page.js';
import { formatYaml, parseYaml } from '../../text/yaml.js';
import { quote } from '../csv/csv-record.js';
import { lineEnd } from '../csv/csv-sample.js';

const HEADER_BYTES_MAX = 4 * MEGABYTE;
const HEADER_TOO_LARGE = `the header is larger than the limit of ${HEADER_BYTES_MAX / MEGABYTE} MB.`;
const SERIALIZED = '__serialized_columns__';

export const SIGNATURE = /^# ?%ECSV/;

export interface ColumnEntry {
  readonly name: string;
  readonly datatype: string;
  readonly subtype?: string;
  readonly unit?: string;
  readonly ucd?: string;
  readonly coordinateSystem?: CoordinateSystem;
  /** The name of the column that says where this one's values are missing. */
  readonly mask?: string;
}

/** What an ECSV header says about the rows. */
export interface EcsvHeader {
  readonly delimiter: string;
  readonly columns: readonly ColumnEntry[];
}

type Mapping = Record<string, unknown> | null | undefined;

/** Caches the look-ups in each list, because YAML aliases can bring the same long list again and again. */
const searched = new WeakMap<object, Map<string, unknown>>();

/** Returns a mapping's value for this key. An ordered mapping is a list of mappings. */
function member(node: unknown, key: string): unknown {
  if (!Array.isArray(node)) return (node as Mapping)?.[key];
  const found = searched.get(node) ?? new Map<string, unknown>();
  if (!found.has(key)) found.set(key, (node as Mapping[]).find((mapping) => mapping?.[key] !== undefined)?.[key]);
  searched.set(node, found);
  return found.get(key);
}

function textOf(node: unknown, key: string): string | undefined {
  const value = member(node, key);
  return typeof value === 'string' ? value : undefined;
}

/** Maps each column to its mask. astropy's `data_mask` method pairs them, at any depth inside its objects. */
function findMasks(serialized: unknown): Map<string | undefined, string> {
  const masks = new Map<string | undefined, string>();
  // Aliases may make cycles, so each node is visited once.
  const nodes = new Set([serialized]);
  for (const node of nodes) {
    if (typeof node !== 'object' || node === null) continue;
    const mask = textOf(member(node, 'mask'), 'name');
    if (mask !== undefined) masks.set(textOf(member(node, 'data'), 'name'), mask);
    for (const child of Object.values(node)) nodes.add(child);
  }
  return masks;
}

/** STILTS keeps a VOTable's COOSYS in these keys of a column's metadata. */
function systemIn(meta: unknown): CoordinateSystem | undefined {
  const system = textOf(meta, 'CoosysSystem');
  return system ? coordinateSystem(system, textOf(meta, 'CoosysEquinox'), textOf(meta, 'CoosysEpoch')) : undefined;
}

function metaOf({ ucd, coordinateSystem: sky }: ColumnEntry): object | undefined {
  const meta = { ucd, CoosysSystem: sky?.system, CoosysEquinox: sky?.equinox, CoosysEpoch: sky?.epoch };
  const entries = Object.entries(meta).filter(([, value]) => value);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function toHeader(yaml: unknown, fail: (reason: string) => never): EcsvHeader {
  const delimiter = textOf(yaml, 'delimiter') ?? ' ';
  if (delimiter !== ' ' && delimiter !== ',')
    fail(`the delimiter is ${JSON.stringify(delimiter)}, but ECSV allows only a space or a comma.`);
  const entries = member(yaml, 'datatype');
  if (!Array.isArray(entries) || entries.length === 0) return fail('the header lists no columns under "datatype".');
  const serialized = member(member(yaml, 'meta'), SERIALIZED);
  const masks = findMasks(serialized);
  const skyCoords = systemsOfSkyCoords(serialized);
  let characters = 0;
  const columns = entries.map((entry, i): ColumnEntry => {
    const name = textOf(entry, 'name');
    const datatype = textOf(entry, 'datatype');
    const subtype = textOf(entry, 'subtype');
    const unit = textOf(entry, 'unit');
    if (name === undefined || datatype === undefined)
      fail(`column ${i + 1} of the header lacks its name or its datatype.`);
    const ucd = textOf(member(entry, 'meta'), 'ucd') ?? textOf(member(entry, 'meta'), 'UCD');
    const mask = masks.get(name);
    const system = skyCoords.get(name) ?? systemIn(member(entry, 'meta'));
    for (const text of [name, datatype, subtype, unit, ucd, mask, JSON.stringify(system)])
      characters += text?.length ?? 0;
    if (characters > HEADER_BYTES_MAX) fail(`with its aliases written out, ${HEADER_TOO_LARGE}`);
    return { name, datatype, subtype, unit, ucd, coordinateSystem: system, mask };
  });
  return { delimiter, columns };
}

/** Blanks the table's metadata, which are invalid YAML in the Gaia archive, unless they have masks or frames. */
function withoutMetadata(lines: readonly string[]): readonly string[] {
  if (lines.some((line) => line.includes(SERIALIZED))) return lines;
  let isInMetadata = false;
  return lines.map((line) => {
    if (/^\w+:/.test(line)) isInMetadata = line.startsWith('meta:');
    return isInMetadata ? '' : line;
  });
}

/** Returns where the line of names starts, or -1 if the page ends first. */
function findHeaderEnd(page: InputPage, start: number): number {
  const { bytes, end } = page;
  for (let at = start; at < end; at = lineEnd(page, at) + 1) {
    if (at - start > HEADER_BYTES_MAX) page.fail(start, HEADER_TOO_LARGE);
    while (at < end && (bytes[at] === 0x20 || bytes[at] === 0x09)) at++;
    if (at < end && !'#\r\n'.includes(String.fromCharCode(bytes[at]))) return at;
  }
  return page.isLast
    ? page.fail(end, "the input ends before the line with the columns' names. It may be cut off.")
    : -1;
}

/** Returns the header that starts here and its end, or undefined if the page ends first. */
export function readHeader(page: InputPage, start: number): [header: EcsvHeader, end: number] | undefined {
  const end = findHeaderEnd(page, start);
  if (end < 0) return undefined;
  const [first, ...lines] = page.bytes.toString('utf8', start, end).split(/\r\n?|\n/);
  if (!SIGNATURE.test(first)) page.fail(start, 'this is no ECSV, which would start with "# %ECSV".');
  const version = first.replace(SIGNATURE, '').trim();
  if (!/^[01]\.\d+(?:\.\d+)?$/.test(version))
    page.fail(start, `this is ECSV "${version}"; StarGlobe reads 0.9 and 1.0.`);
  // A line that starts with ## is a comment, and stays one in the YAML.
  const uncommented = lines.map((line) => line.replace(/^\s*# ?/, ''));
  // astropy's YAML lets a list in brackets go on at the margin, and the standard doesn't.
  const indented = uncommented.map((line) => line.replace(/^[[\]{}]/, ' $&'));
  const yaml = parseYaml(withoutMetadata(indented).join('\n'), (reason, index) => {
    const { source, line } = page.placeOf(start);
    throw new InputError(`the header's YAML is malformed: ${reason}.`, { source, line: line + 1 + index });
  });
  return [toHeader(yaml, (reason) => page.fail(start, reason)), end];
}

/** Writes a header with all that matters for reading the rows again, and the line of names. */
export function formatHeader({ delimiter, columns }: EcsvHeader): string {
  const datatype = columns.map((column) => {
    const { name, datatype, subtype, unit } = column;
    return { name, datatype, subtype, unit, meta: metaOf(column) };
  });
  const pairs = columns.flatMap(({ name, mask }) =>
    mask === undefined
      ? []
      : [[name, { __class__: 'astropy.table.column.MaskedColumn', data: { name }, mask: { name: mask } }] as const],
  );
  const yaml = formatYaml({ delimiter, datatype, meta: { [SERIALIZED]: Object.fromEntries(pairs) } });
  const lines = ['%ECSV 1.0', '---', ...yaml.trimEnd().split('\n')].map((line) => `# ${line}\n`);
  return `${lines.join('')}${columns.map(({ name }) => quote(name)).join(delimiter)}\n`;
}
