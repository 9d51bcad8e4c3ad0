import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { PlanInfo } from '#control';
import { tabulate } from '../../../apps/cli/src/terminal/table.js';
import type { SubscriptionAnswer } from '../../../apps/gateway/src/schemas/subscription-schemas.js';
import { reportFailure, runExample, type Hub } from '../../support/src/hub.js';
import { reportRecovery, type Ranking } from './recovery.js';
import { generateSky, type Sky } from './sky.js';

const PEERS = 5;
const OBJECTS_MAX = 100_000;
const SEED_MAX = 1_000_000_000;

function wholeNumber(option: string, text: string, most: number): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw new Error(`--${option} must be a whole number from 1 to ${most}, not "${text}".`);
}

/** From the subscriptions, which say where the operators did run. */
async function reportPeers(hub: Hub, { operators }: PlanInfo): Promise<string> {
  const rows = operators.map(async ({ id, subscription }) => {
    const own = await hub.get<SubscriptionAnswer>(`/v1/subscriptions/${subscription}`);
    return [id, own.peers.join(), `${own.seen}`, `${own.emitted}`];
  });
  return tabulate([['operator', 'peer', 'read', 'wrote'], ...(await Promise.all(rows))]);
}

async function classify(hub: Hub, { truth, objects, catalogs }: Sky, folder: string): Promise<string> {
  const save = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  save('truth.csv', ['id,class', ...truth, ''].join('\n'));
  for (const [name, text] of catalogs) await hub.command('catalog', 'upload', name, save(`${name}.csv`, text));
  await hub.command('publish', 'objects', save('objects.csv', objects), '--peer', '0', '--end');
  await hub.command('plan', 'install', 'examples/sed/plan.xml', '--from', 'start');

  const plan = await hub.get<PlanInfo>('/v1/plans/classes');
  const [{ subscription }] = plan.operators.filter(({ stream }) => stream === plan.id);
  const results = await hub.command('subscribe', '--id', subscription, '--format', 'ndjson');
  save('classes.ndjson', results);
  const rankings = results.split('\n').flatMap((line) => (line ? [JSON.parse(line) as Ranking] : []));
  return `${await reportPeers(hub, plan)}\n${reportRecovery(truth, rankings)}`;
}

async function main(): Promise<void> {
  const { objects, seed, out } = parseArgs({
    options: {
      objects: { type: 'string', default: '2000' },
      seed: { type: 'string', default: '1' },
      out: { type: 'string' },
    },
  }).values;
  const sky = generateSky(wholeNumber('objects', objects, OBJECTS_MAX), wholeNumber('seed', seed, SEED_MAX));
  if (out !== undefined) mkdirSync(out, { recursive: true });
  await runExample(['--peers', `${PEERS}`], (hub, scratch) => classify(hub, sky, out ?? scratch));
}

main().catch(reportFailure);
