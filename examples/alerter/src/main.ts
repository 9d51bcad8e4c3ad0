import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { tabulate } from '../../../apps/cli/src/terminal/table.js';
import { reportFailure, runExample, type Hub } from '../../support/src/hub.js';
import { Telescopes } from './telescopes.js';

const HERE = 'examples/alerter';
const PEERS = { institute: '0', partner: '1', 'la-silla': '2', 'la-palma': '3' };
/** Each is a query's file, and the stream that it writes for the next. */
const STEPS = { candidates: PEERS.institute, unmatched: PEERS.partner, events: PEERS.institute };
const OBSERVATORIES = ['la-silla', 'la-palma'] as const;
/** It runs each query on its subscriber's peer, where the optimizer might choose the stream's. */
const STRATEGY = 'conventional';

/** Gives the subscriptions' ids, by the names of their queries. */
async function install(hub: Hub, telescopes: Telescopes): Promise<Record<string, string>> {
  await Promise.all(
    ['archive', 'partner'].map((name) => hub.command('catalog', 'upload', name, `${HERE}/${name}.csv`)),
  );
  await hub.send('PUT', '/v1/streams/detections', { peer: PEERS.institute });
  for (const peer of Object.values(PEERS).filter((own) => own !== PEERS.institute))
    for (const link of [`${PEERS.institute}/${peer}`, `${peer}/${PEERS.institute}`])
      await hub.send('PUT', `/v1/network/links/${link}`, {});
  const ids: Record<string, string> = {};
  for (const [name, peer] of Object.entries(STEPS))
    ids[name] = await hub.subscribe(`${HERE}/${name}.xq`, { name, peer, strategy: STRATEGY });
  for (const name of OBSERVATORIES) {
    const deliver = [{ type: 'webhook', url: telescopes.urlOf(name) }];
    ids[name] = await hub.subscribe(`${HERE}/${name}.xq`, { peer: PEERS[name], strategy: STRATEGY, deliver });
  }
  return ids;
}

async function play(hub: Hub, out: string | undefined): Promise<string> {
  const telescopes = new Telescopes();
  await telescopes.listen();
  const ids = await install(hub, telescopes);
  await hub.command('publish', 'detections', `${HERE}/detections.csv`, '--end');

  const rows = [['query', 'route', 'seen', 'passed']];
  const webhooks: string[] = [];
  for (const [name, id] of Object.entries(ids)) {
    const { peers, seen, emitted } = await hub.caughtUp(id);
    rows.push([name, peers.join(' -> '), `${seen}`, `${emitted}`]);
    if (name in STEPS) continue;
    for (const body of await telescopes.received(name, emitted)) webhooks.push(`Webhook to ${name}: ${body}\n`);
  }
  if (out !== undefined) {
    mkdirSync(out, { recursive: true });
    writeFileSync(join(out, 'events.xml'), await hub.command('subscribe', '--id', ids.events));
  }
  const why = await hub.command('why', '--id', ids['la-palma']);
  return `${tabulate(rows)}\n${webhooks.join('')}\nAt la-palma: ${why}`;
}

async function main(): Promise<void> {
  const { out } = parseArgs({ options: { out: { type: 'string' } } }).values;
  await runExample(['--peers', `${Object.keys(PEERS).length}`, '--allow-private-targets'], (hub) => play(hub, out));
}

main().catch(reportFailure);
