import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { photonDocument } from '../../apps/cli/src/demo/photons.js';

export const MILLION = 1_000_000;

/** Returns the XML file's path. */
export async function writePhotons(folder: string, count = MILLION): Promise<string> {
  const path = join(folder, 'photons.xml');
  await pipeline(photonDocument(count), createWriteStream(path, { flush: true }));
  return path;
}
