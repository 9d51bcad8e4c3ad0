import { isUtf8 } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import type { Region } from '#sky';
import { FitsError } from '../fits/fits-header.js';
import { InputError } from '../input-error.js';
import { MEGABYTE } from '../limits.js';
import { readFitsRegion } from './fits-region.js';
import { REGION_LIMITS, RegionError } from './region-error.js';
import { readAsciiMoc, readJsonMoc } from './text-moc.js';

export const REGION_BYTES_MAX = REGION_LIMITS.bytes;
const TOO_LARGE = `a region can have at most ${REGION_BYTES_MAX / MEGABYTE} MB. Of a sky map, use the multi-order form.`;

function unzipped(bytes: Buffer): Buffer {
  if (bytes.length > REGION_BYTES_MAX) throw new RegionError(TOO_LARGE);
  try {
    return bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes, { maxOutputLength: REGION_BYTES_MAX }) : bytes;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new RegionError(code?.startsWith('Z_') ? `the gzip data is cut off or damaged (${message}).` : TOO_LARGE);
  }
}

/** A MOC as FITS, ASCII or JSON, or a multi-order probability map; gzipped or not. Throws an InputError. */
export async function readRegion(source: string, file: Buffer): Promise<Region> {
  try {
    const bytes = unzipped(file);
    if (bytes.toString('latin1', 0, 9) === 'SIMPLE  =') return await readFitsRegion(source, bytes);
    if (!isUtf8(bytes)) throw new RegionError('this is neither FITS nor UTF-8 text.');
    const text = new TextDecoder().decode(bytes);
    return /^\s*[[{]/.test(text) ? readJsonMoc(text) : readAsciiMoc(text);
  } catch (error) {
    if (error instanceof RegionError) throw new InputError(error.message, { source, line: error.line });
    throw error instanceof FitsError ? new InputError(error.message, { source }) : error;
  }
}
