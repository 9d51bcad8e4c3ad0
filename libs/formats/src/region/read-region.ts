import { isUtf8 } from 'node:buffer';
import { constants, gunzipSync, type ZlibOptions } from 'node:zlib';
import type { Region } from '#sky';
import { FitsError } from '../formats/fits/fits-header.js';
import { isGzipped } from '../input/input-formats.js';
import { MEGABYTE } from '../limits.js';
import { InputError } from '../reading/input-error.js';
import { readFitsRegion } from './fits-region.js';
import { REGION_LIMITS, RegionError } from './region-error.js';
import { readAsciiMoc, readJsonMoc } from './text-moc.js';

export const REGION_BYTES_MAX = REGION_LIMITS.bytes;
const TOO_LARGE = `a region can have at most ${REGION_BYTES_MAX / MEGABYTE} MB. Gzip a sky map, or use its multi-order form.`;
/** This much of a gzipped FITS file holds its headers. The rest is streamed, since a flat map may expand a thousandfold. */
const OPENING_BYTES = 64 * 1024;

function unzip(bytes: Buffer, options?: ZlibOptions): Buffer {
  try {
    return gunzipSync(bytes, { ...options, maxOutputLength: REGION_BYTES_MAX });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new RegionError(code?.startsWith('Z_') ? `the gzip data is cut off or damaged (${message}).` : TOO_LARGE);
  }
}

/** Reads a MOC as FITS, ASCII or JSON, or a probability map, gzipped or not. Throws an InputError. */
export async function readRegion(source: string, file: Buffer): Promise<Region> {
  try {
    if (file.length > REGION_BYTES_MAX) throw new RegionError(TOO_LARGE);
    const opening = isGzipped(file)
      ? unzip(file.subarray(0, OPENING_BYTES), { finishFlush: constants.Z_SYNC_FLUSH })
      : file;
    if (opening.toString('latin1', 0, 9) === 'SIMPLE  =') return await readFitsRegion(source, file, opening);
    const bytes = isGzipped(file) ? unzip(file) : file;
    if (!isUtf8(bytes)) throw new RegionError('this is neither FITS nor UTF-8 text.');
    const text = new TextDecoder().decode(bytes);
    return /^\s*[[{]/.test(text) ? readJsonMoc(text) : readAsciiMoc(text);
  } catch (error) {
    if (error instanceof RegionError) throw new InputError(error.message, { source, line: error.line });
    throw error instanceof FitsError ? new InputError(error.message, { source }) : error;
  }
}
