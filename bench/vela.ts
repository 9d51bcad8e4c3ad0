import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { photonDocument } from '../apps/cli/src/demo/photons.js';
import { measure, summarize, type Measure } from './measure.js';
import { judge, machine } from './report.js';

const MILLION = 1_000_000;
const ROUNDS = 9;
const TARGETS = { speedUp: 5, megabytes: 200, growth: 1.1 };

async function digest(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

async function main(folder: string): Promise<void> {
  const [photons, ours, theirs] = ['photons.xml', 'starglobe.xml', 'saxes.xml'].map((name) => join(folder, name));
  const starglobe = (): Measure =>
    measure(['bin/starglobe.js', 'run', 'examples/vela/vela.xq', '--stream', `photons=${photons}`], ours);
  console.log(`The Vela query, in alternating runs. ${machine()}`);

  await pipeline(photonDocument(MILLION), createWriteStream(photons, { flush: true }));
  const rounds = Array.from({ length: ROUNDS }, () => [
    measure([join(__dirname, 'saxes-loop.js'), photons], theirs),
    starglobe(),
  ]);
  if ((await digest(ours)) !== (await digest(theirs)))
    throw new Error('StarGlobe and the saxes loop gave different results');
  const baseline = summarize(
    'saxes loop, 1M photons',
    rounds.map(([first]) => first),
  );
  const small = summarize(
    'StarGlobe, 1M photons',
    rounds.map(([, second]) => second),
  );

  await pipeline(photonDocument(10 * MILLION), createWriteStream(photons, { flush: true }));
  const large = summarize('StarGlobe, 10M photons', Array.from({ length: 3 }, starglobe));

  const [speedUp, growth] = [baseline.seconds / small.seconds, large.megabytes / small.megabytes];
  judge(
    `${speedUp.toFixed(1)} times as fast as the saxes loop, best against best (at least ${TARGETS.speedUp})`,
    speedUp >= TARGETS.speedUp,
  );
  judge(
    `${small.megabytes.toFixed(0)} MB on a million photons (at most ${TARGETS.megabytes})`,
    small.megabytes <= TARGETS.megabytes,
  );
  judge(
    `${growth.toFixed(2)} times that memory on ten million (at most ${TARGETS.growth}, for the noise of garbage collection)`,
    growth <= TARGETS.growth,
  );
}

const folder = mkdtempSync(join(tmpdir(), 'starglobe-bench-'));
void main(folder).finally(() => rmSync(folder, { recursive: true }));
