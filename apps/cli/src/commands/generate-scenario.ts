import { copyFileSync, createWriteStream, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { photonDocument } from '../demo/photons.js';
import { usageError } from '../exit.js';
import { PACKAGE_ROOT } from '../package-files.js';
import { generateScenario, type TopologyKind } from '../scenario/generate.js';
import { say } from '../terminal/report.js';

interface GenerateOptions {
  readonly topology: TopologyKind;
  readonly peers: number;
  readonly queries: number;
  readonly photons: number;
  readonly seed: number;
}

export async function generate(folder: string, options: GenerateOptions): Promise<void> {
  const { topology, peers, queries, photons, seed } = options;
  const [scenario, items, dtd] = ['scenario.xml', 'photons.xml', 'photons.dtd'].map((name) => join(folder, name));
  const taken = [scenario, items, dtd].find((path) => existsSync(path));
  if (taken) throw usageError(`${taken} exists. Remove it, or choose another folder.`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(scenario, generateScenario(topology, peers, queries, seed));
  copyFileSync(join(PACKAGE_ROOT, 'examples', 'photons.dtd'), dtd);
  await pipeline(photonDocument(photons, seed), createWriteStream(items));
  say(`Wrote ${scenario}, with its made-up photons.`);
}
