import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { photonDocument } from '../apps/cli/src/demo/photons.js';
import { freePort } from '../services/processes.js';
import { Services } from '../services/services.js';
import { cpuSeconds, Hub, residentMegabytes, succeed } from './hub-processes.js';
import { quantile } from './report.js';

const PHOTONS = 1_000_000;
const IDLE_SECONDS = 20;
const LATENCY_ITEMS = 200;
const FAILOVERS = 5;

/** Returns the seconds that the photons took. */
async function measure(label: string, hub: Hub, photons: string): Promise<number> {
  await hub.call('PUT', '/v1/streams/photons');
  const start = performance.now();
  await Promise.all(
    [
      hub.spawn(['subscribe', 'examples/vela/vela.xq', '--from', 'start']),
      hub.spawn(['publish', 'photons', photons, '--end']),
    ].map(succeed),
  );
  const seconds = (performance.now() - start) / 1000;

  const probe = await hub.probe('latency', {});
  const latencies: number[] = [];
  while (latencies.length < LATENCY_ITEMS) latencies.push(await setTimeout(20).then(probe));
  const [median, p95] = [0.5, 0.95].map((share) => quantile(latencies, share).toFixed(0));

  await setTimeout(IDLE_SECONDS * 1000);
  const before = [...hub.roles.values()].map(cpuSeconds);
  await setTimeout(IDLE_SECONDS * 1000);
  console.log(
    `${label}: ${Math.round(PHOTONS / seconds)} photons a second; an item's result after ${median} ms (median), ${p95} ms (95%)`,
  );
  [...hub.roles].forEach(([name, role], i) =>
    console.log(
      `  idle ${name}: ${((100 * (cpuSeconds(role) - before[i])) / IDLE_SECONDS).toFixed(1)}% of a core, ${residentMegabytes(role)} MB`,
    ),
  );
  return seconds;
}

async function measureFailover(hub: Hub): Promise<void> {
  const probe = await hub.probe('failover', { peer: 'a' });
  const seconds: string[] = [];
  while (seconds.length < FAILOVERS) {
    await probe();
    hub.roles.get('peer a')?.kill('SIGKILL');
    seconds.push(((await probe()) / 1000).toFixed(1));
    hub.roles.set('peer a', hub.spawn(['peer', '--id', 'a']));
    await hub.awaitPeers(2);
    await setTimeout(3000);
  }
  console.log(`  from killing a peer to the next result: ${seconds.join(', ')} s`);
}

async function main(folder: string): Promise<void> {
  const [photons, services, port] = [join(folder, 'photons.xml'), new Services(`${folder}-services`), await freePort()];
  await pipeline(photonDocument(PHOTONS), createWriteStream(photons, { flush: true }));
  let hub = new Hub(port, {});
  try {
    hub.roles.set('serve', hub.spawn(['serve', '--port', String(port), '--data', join(folder, 'data')]));
    await hub.awaitPeers(1);
    const embedded = await measure('serve', hub, photons);
    await hub.stop();

    await services.start();
    hub = new Hub(port, services.settings);
    hub.roles.set('optimizer', hub.spawn(['optimizer'])).set('gateway', hub.spawn(['gateway', '--port', String(port)]));
    for (const id of ['a', 'b']) hub.roles.set(`peer ${id}`, hub.spawn(['peer', '--id', id]));
    await hub.awaitPeers(2);
    const cluster = await measure('cluster', hub, photons);
    await measureFailover(hub);
    console.log(`The cluster takes ${(cluster / embedded).toFixed(1)} times as long as serve for the photons.`);
  } finally {
    await hub.stop();
    await services.stop();
  }
}

const folder = mkdtempSync(join(tmpdir(), 'starglobe-bench-'));
void main(folder).finally(() => rmSync(folder, { recursive: true }));
