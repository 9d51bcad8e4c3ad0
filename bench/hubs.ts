import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { photonDocument } from '../apps/cli/src/demo/photons.js';
import { freePort } from '../services/processes.js';
import { Services } from '../services/services.js';
import { quantile } from './report.js';

const PHOTONS = 1_000_000;
const IDLE_SECONDS = 20;
const LATENCY_ITEMS = 200;
const FAILOVERS = 5;
/** Linux counts a process's time in hundredths of a second. */
const TICKS_PER_SECOND = 100;

/** A hub's processes, measured from outside as a user would see them. */
class Hub {
  readonly roles = new Map<string, ChildProcess>();
  readonly url: string;

  constructor(
    port: number,
    private readonly settings: Record<string, string>,
  ) {
    this.url = `http://127.0.0.1:${port}`;
  }

  spawn(args: readonly string[]): ChildProcess {
    return spawn(process.execPath, ['bin/starglobe.js', ...args], {
      env: { ...process.env, ...this.settings, STARGLOBE_URL: this.url },
      stdio: 'ignore',
    });
  }

  async call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const response = await fetch(this.url + path, {
      method,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as Answer;
  }

  async awaitPeers(count: number): Promise<void> {
    const up = async (): Promise<number> =>
      (await this.call<{ peers: { state: string }[] }>('GET', '/v1/network')).peers.filter(
        ({ state }) => state === 'up',
      ).length;
    while ((await up().catch(() => 0)) < count) await setTimeout(500);
  }

  /** Returns a function that publishes one item, and gives the milliseconds until its result is here. */
  async probe(stream: string, settings: object): Promise<() => Promise<number>> {
    await this.call('PUT', `/v1/streams/${stream}`, settings);
    const { id } = await this.call<{ id: string }>('POST', '/v1/subscriptions', { query: `stream("${stream}")` });
    const results = (
      await fetch(`${this.url}/v1/subscriptions/${id}/results?format=ndjson&follow=true`)
    ).body?.getReader();
    return async () => {
      const start = performance.now();
      await Promise.all([this.call('POST', `/v1/streams/${stream}/items`, { n: 1 }), results?.read()]);
      return performance.now() - start;
    };
  }

  async stop(): Promise<void> {
    await Promise.all(
      [...this.roles.values()].map((role) => (role.kill('SIGKILL') ? once(role, 'exit') : Promise.resolve())),
    );
  }
}

async function succeed(child: ChildProcess): Promise<void> {
  const [status] = (await once(child, 'exit')) as [number];
  if (status !== 0) throw new Error(`${child.spawnargs.join(' ')} failed`);
}

function cpuSeconds({ pid }: ChildProcess): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

function residentMegabytes({ pid }: ChildProcess): number {
  return Math.round((Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6);
}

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
