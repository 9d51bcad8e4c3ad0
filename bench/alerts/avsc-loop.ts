import { createReadStream, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { streams } from 'avsc';
import { generateFilters } from './filters.js';
import type { Alert } from './made-up-alerts.js';

/* The baseline: decodes each alert whole, and tries every filter on it. Usage: FILTERS OUT FILE... */

/** The number with the fewest digits that reads back as the same 32-bit float. */
function shortened(float: number | null): number | null {
  if (float === null) return null;
  for (let digits = 6; ; digits++) {
    const decimal = Number(float.toPrecision(digits));
    if (Math.fround(decimal) === float) return decimal;
  }
}

async function main([count, out, ...paths]: string[]): Promise<void> {
  const filters = generateFilters(Number(count));
  const lines = filters.map((): string[] => []);
  const take = (alert: Alert): void => {
    for (let n = 0; n < filters.length; n++) {
      if (!filters[n].passes(alert)) continue;
      const { ra, dec, magpsf } = alert.candidate;
      lines[n].push(`${JSON.stringify({ objectId: alert.objectId, ra, dec, magpsf: shortened(magpsf) })}\n`);
    }
  };
  for (const path of paths)
    await finished(
      createReadStream(path, { highWaterMark: 2 ** 20 })
        .pipe(new streams.BlockDecoder())
        .on('data', take),
    );
  mkdirSync(out);
  lines.forEach((own, n) => writeFileSync(join(out, `${n}.ndjson`), own.join('')));
}

void main(process.argv.slice(2));
