import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { photonDocument } from '../../apps/cli/src/demo/photons.js';
import { run } from './race.js';

export const MILLION = 1_000_000;
const TO_TABLE = `for $p in stream("photons")/photons/photon
  return <row>{$p/coord/cel/*}{$p/coord/det/*}{$p/phc}{$p/en}<det_time>{data($p/det-time)}</det_time></row>`;

/** Writes made-up photons as XML, and returns the file's path. */
export async function writePhotons(folder: string, count = MILLION): Promise<string> {
  const path = join(folder, 'photons.xml');
  await pipeline(photonDocument(count), createWriteStream(path, { flush: true }));
  return path;
}

/** Writes the XML file's photons as flat rows beside it, and returns that file's path. */
export function writeTable(photons: string, format: 'csv' | 'ndjson'): string {
  const path = photons.replace(/xml$/, format);
  run(['-e', TO_TABLE, '--stream', `photons=${photons}`, '--format', format], path);
  return path;
}
