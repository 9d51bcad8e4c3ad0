import type { CoordinateSystem } from '#batch';
import { InputError } from '../reading/input-error.js';
import { MEGABYTE } from '../limits.js';
import { Page } from '../reading/page.js';
import { VotableParser } from '../votable/votable-parser.js';
import { FitsError, type FitsHeader } from './fits-header.js';

const METADATA_BYTES_MAX = 16 * MEGABYTE;

/** The size of the VOTable that TOPCAT and STILTS put into the primary unit of their "FITS-plus"; 0 if there is none. */
export function metadataBytesOf(primary: FitsHeader): number {
  const bytes = primary.text('VOTMETA') === 'T' ? primary.dataBytes : 0;
  if (bytes > METADATA_BYTES_MAX)
    throw new FitsError(`the VOTable in the primary unit is larger than ${METADATA_BYTES_MAX / MEGABYTE} MB.`);
  return bytes;
}

/** By column, the systems that such a VOTable declares for the extension with this number. */
export function systemsOfMetadata(votable: Buffer, extension: number): Map<string, CoordinateSystem> {
  const systems = new Map<string, CoordinateSystem>();
  if (!votable.includes('COOSYS')) return systems;
  const parser = new VotableParser({ extension: String(extension), incomplete: 'accept' });
  try {
    parser.parse(new Page([votable], { source: 'the VOTable in the primary unit', line: 1, column: 1 }, true));
  } catch (error) {
    // Other programs append extensions that it doesn't describe.
    if (error instanceof InputError && error.message.includes('has no table')) return systems;
    throw error instanceof InputError ? new FitsError(error.message) : error;
  }
  for (const { name, coordinateSystem } of parser.schema?.[0].children ?? [])
    if (coordinateSystem) systems.set(name, coordinateSystem);
  return systems;
}
