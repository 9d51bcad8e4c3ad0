import { MIMEType } from 'node:util';
import { InputError } from './input-error.js';
import { isReadOption, SENTINEL_SEPARATOR, toReadOptions, type InputFormat, type ReadOptions } from './read-options.js';

export const OPENING_BYTES_MAX = 1024;

const EXTENSIONS: [RegExp, InputFormat][] = [
  [/\.xml$/, 'xml'],
  [/\.vot(?:able)?$/, 'votable'],
  [/\.ecsv$/, 'ecsv'],
  [/\.json$/, 'json'],
  [/\.(?:ndjson|jsonl)$/, 'ndjson'],
  [/\.[ct]sv$/, 'csv'],
  [/\.avro$/, 'avro'],
];

const OPENINGS: [RegExp, InputFormat][] = [
  [/^SIMPLE {2}=/, 'fits'],
  // A framed message's mark, and the first byte of any schema id below 16 million.
  [/^\0\0/, 'avro'],
  [/^\s*</, 'xml'],
  [/^\s*[[{]/, 'json'],
];

/** Formats that would be misread as another, or whose name says more than "this is not UTF-8". */
const UNSUPPORTED: [opening: string, name: string][] = [
  ['PAR1\x15', 'Parquet'],
  ['PK\x03\x04', 'a zip archive or a spreadsheet'],
];

/** The first of each format is the one that StarGlobe sends. */
export const MEDIA_TYPES: ReadonlyMap<string, InputFormat> = new Map([
  ['application/xml', 'xml'],
  ['text/xml', 'xml'],
  ['application/x-votable+xml', 'votable'],
  ['text/x-ecsv', 'ecsv'],
  ['application/json', 'json'],
  ['application/x-ndjson', 'ndjson'],
  ['application/ndjson', 'ndjson'],
  ['application/jsonl', 'ndjson'],
  ['text/csv', 'csv'],
  ['text/tab-separated-values', 'csv'],
  ['application/fits', 'fits'],
  ['image/fits', 'fits'],
  ['application/avro', 'avro'],
  ['avro/binary', 'avro'],
]);

const UNKNOWN_MEDIA_TYPE = 'application/octet-stream';

export function unsupportedFormat(name: string): string {
  return `this is ${name}, which StarGlobe doesn't read. It reads XML, JSON, NDJSON, CSV, TSV, ECSV, VOTable, FITS tables and Avro.`;
}

/** A format that was given, or else the one that the source's extension or its first bytes show. */
export function recognizeFormat(source: string, opening: Buffer, given?: InputFormat): InputFormat {
  const text = opening.toString('utf8', 0, OPENING_BYTES_MAX).replace(/^\ufeff/, '');
  const unsupported = UNSUPPORTED.find(([start]) => text.startsWith(start));
  if (unsupported) throw new InputError(unsupportedFormat(unsupported[1]), { source });
  if (text.startsWith('Obj\x01')) {
    if ((given ?? 'avro') === 'avro') return 'avro';
    throw new InputError(`this is Avro, but its format was given as ${given}.`, { source });
  }
  const name = source.toLowerCase().replace(/\.gz$/, '');
  if ((given ?? 'csv') === 'csv' && text.startsWith('# %ECSV')) return 'ecsv';
  if (given === undefined && /\.(?:fits?|fts|evt)$/.test(name)) return 'fits';
  const found = EXTENSIONS.find(([pattern]) => pattern.test(name)) ?? OPENINGS.find(([pattern]) => pattern.test(text));
  return given ?? found?.[1] ?? 'csv';
}

/** Whether an input can be cut off in the middle of an item, and still look whole. */
export function isPlainTable(source: string, opening: Buffer, given?: InputFormat): boolean {
  try {
    return opening[0] !== 0x1f && ['csv', 'ecsv'].includes(recognizeFormat(source, opening, given));
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

function parseMediaType(contentType: string): MIMEType {
  try {
    return new MIMEType(contentType);
  } catch {
    return new MIMEType(UNKNOWN_MEDIA_TYPE);
  }
}

/** The read options among a Content-Type's parameters, whatever its media type. */
export function optionsOfParameters(contentType: string, source: string): ReadOptions {
  const entries = [...parseMediaType(contentType).params].filter(([name]) => isReadOption(name));
  return toReadOptions(entries, source);
}

/** Undefined for a media type that StarGlobe doesn't read. Its parameters may be read options. */
export function optionsOfContentType(contentType: string, source: string): ReadOptions | undefined {
  const { essence } = parseMediaType(contentType);
  const format = MEDIA_TYPES.get(essence) ?? MEDIA_TYPES.get(essence.replace(/\/.*\+/, '/'));
  const tab: ReadOptions = essence === 'text/tab-separated-values' ? { delimiter: 'tab' } : {};
  return format && { ...tab, ...optionsOfParameters(contentType, source), format };
}

export function contentTypeOf({ format, missing, ...parameters }: ReadOptions): string {
  const type = new MIMEType([...MEDIA_TYPES].find(([, known]) => known === format)?.[0] ?? UNKNOWN_MEDIA_TYPE);
  for (const [name, value] of Object.entries<string>(parameters)) type.params.set(name, value);
  if (missing) type.params.set('missing', missing.join(SENTINEL_SEPARATOR));
  return String(type);
}
