import type { CoordinateSystem } from '#batch';
import { MEGABYTE } from '../../limits.js';
import { InputError } from '../../reading/input-error.js';
import { InputPage } from '../../reading/page.js';
import { VotableParser } from '../votable/votable-parser.js';
import { FitsError, type FitsHeader } from './fits-header.js';

const METADATA_BYTES_MAX = 16 * MEGABYTE;

/** Returns the size of the VOTable in the primary HDU of a "FITS-plus" file from TOPCAT or STILTS, or else 0. */
export function metadataBytesOf(primary: FitsHeader): number {
  const bytes = primary.text('VOTMETA') === 'T' ? primary.dataBytes : 0;
  if (bytes > METADATA_BYTES_MAX)
    throw new FitsError(`the VOTable in the primary unit is larger than ${METADATA_BYTES_MAX / MEGABYTE} MB.`);
  return bytes;
}

/** Returns by column name the systems that such a VOTable declares for the extension with this number. */
export function systemsOfMetadata(votable: Buffer, extension: number): Map<string, CoordinateSystem> {
  const systems = new Map<string, CoordinateSystem>();
  if (!votable.includes('COOSYS')) return systems;
  const parser = new VotableParser({ extension: String(extension), incomplete: 'accept' });
  try {
    parser.parse(new InputPage([votable], { source: 'the VOTable in the primary unit', line: 1, column: 1 }, true));
  } catch (error) {
    // Other programs may append extensions that the VOTable doesn't describe.
    if (error instanceof InputError && error.message.includes('has no table')) return systems;
    throw error instanceof InputError ? new FitsError(error.message) : error;
  }
  for (const { name, coordinateSystem } of parser.schema?.[0].children ?? [])
    if (coordinateSystem) systems.set(name, coordinateSystem);
  return systems;
}
