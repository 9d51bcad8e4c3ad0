import { FORMATS } from '../format-list.js';
import type { Format, ReadSupport } from '../format.js';
import { InputError } from '../reading/input-error.js';
import { skipByteOrderMark } from '../text/utf8.js';

export const OPENING_BYTES_MAX = 1024;

type InputFormat = ReadSupport & Pick<Format, 'title' | 'mediaType'> & { readonly name: string };

export const INPUT_FORMATS: readonly InputFormat[] = Object.entries<Format>(FORMATS).flatMap(
  ([name, { title, mediaType, reading }]) => (reading ? [{ name, title, mediaType, ...reading }] : []),
);

/** The first bytes of formats that are refused by name, since they would be misread or get a puzzling message. */
const UNSUPPORTED: [opening: string, name: string][] = [
  ['PAR1\x15', 'Parquet'],
  ['\x89HDF\r\n', 'HDF5'],
  ['ARROW1\0', 'an Arrow file'],
  ['\xff\xff\xff\xff', 'an Arrow stream'],
  ['PK\x03\x04', 'a zip archive or a spreadsheet'],
  ['\xd0\xcf\x11\xe0', 'an Excel workbook or another Office file'],
  ['<!DOCTYPE html>', 'a web page'],
  ['<!doctype html>', 'a web page'],
];

function unsupported(what: string, source: string): InputError {
  const titles = INPUT_FORMATS.map(({ title }) => title).join(', ');
  return new InputError(`this is ${what}, which StarGlobe doesn't read. It reads ${titles}.`, { source });
}

/** Returns the format that was given, or else the one that the input's extension or its first bytes show. */
export function recognizeFormat(source: string, opening: Buffer, given?: string): string {
  const bytes = opening.toString('latin1', skipByteOrderMark(opening), OPENING_BYTES_MAX);
  const [, offender] = UNSUPPORTED.find(([start]) => bytes.startsWith(start)) ?? [];
  if (offender) throw unsupported(offender, source);
  const signed = INPUT_FORMATS.find(({ signature }) => signature !== undefined && bytes.startsWith(signature));
  if (signed) {
    if ([undefined, signed.name, signed.passesFor].includes(given)) return signed.name;
    throw new InputError(`this is ${signed.title}, but its format was given as ${given}.`, { source });
  }
  const name = source.toLowerCase().replace(/\.gz$/, '');
  const found =
    INPUT_FORMATS.find(({ extensions }) => extensions.some((extension) => name.endsWith(`.${extension}`))) ??
    INPUT_FORMATS.find((format) => format.opening?.test(bytes));
  return given ?? found?.name ?? 'csv';
}

export function inputFormat(name: string, source: string): InputFormat {
  const found = INPUT_FORMATS.find((format) => format.name === name);
  if (!found) throw unsupported(`the format ${name}`, source);
  return found;
}

export function isGzipped(opening: Buffer): boolean {
  return opening[0] === 0x1f && opening[1] === 0x8b;
}

/** Whether an input can be cut off in the middle of an item, and still look whole. */
export function isPlainTable(source: string, opening: Buffer, given?: string): boolean {
  if (opening[0] === 0x1f) return false;
  try {
    return inputFormat(recognizeFormat(source, opening, given), source).isPlainTable === true;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}
