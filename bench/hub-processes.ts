import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import type { Tuning } from '../services/kafka.js';
import { freePort } from '../services/processes.js';
import { Services } from '../services/services.js';

/** Linux counts a process's time in hundredths of a second. */
const TICKS_PER_SECOND = 100;
const START_MS_MAX = 60_000;
const MEMORY_SAMPLE_MS = 50;

/** A hub's processes, measured from outside as a user would see them. */
export class Hub {
  readonly roles = new Map<string, ChildProcess>();
  readonly url: string;
  /** Requests don't use `fetch`, which takes several times as much of the cores that the hub has to share. */
  readonly #agent = new Agent({ keepAlive: true });

  constructor(
    private readonly port: number,
    readonly settings: Record<string, string>,
    private readonly token?: string,
  ) {
    this.url = `http://127.0.0.1:${port}`;
  }

  /** Makes a token, and returns a client that sends it. A hub's first token must be an admin's. */
  async addUser(owner: string, scope: string): Promise<Hub> {
    const { token } = await this.call<{ token: string }>('POST', '/v1/tokens', { owner, scopes: [scope] });
    return new Hub(this.port, this.settings, token);
  }

  spawn(args: readonly string[]): ChildProcess {
    return spawn(process.execPath, ['bin/starglobe.js', ...args], {
      env: { ...process.env, ...this.settings, STARGLOBE_URL: this.url },
      stdio: 'ignore',
    });
  }

  startPeer(id: string): void {
    this.roles.set(`peer ${id}`, this.spawn(['peer', '--id', id]));
  }

  /** Throws if the hub refuses. */
  async open(
    method: string,
    path: string,
    headers: Record<string, string>,
    body?: Buffer | string,
    signal?: AbortSignal,
  ): Promise<IncomingMessage> {
    const all = { ...headers, ...(this.token && { authorization: `Bearer ${this.token}` }) };
    const sent = request(this.url + path, { method, headers: all, agent: this.#agent, signal }).end(body);
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    if (Number(response.statusCode) >= 300) throw new Error(await text(response));
    return response;
  }

  async call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const response = await this.open(method, path, { 'content-type': 'application/json' }, JSON.stringify(body));
    return JSON.parse((await text(response)) || 'null') as Answer;
  }

  async publish(stream: string, mediaType: string, items: Buffer | string): Promise<void> {
    await json(await this.open('POST', `/v1/streams/${stream}/items`, { 'content-type': mediaType }, items));
  }

  async subscribe(query: string, from: 'start' | 'now' = 'now'): Promise<string> {
    return (await this.call<{ id: string }>('POST', '/v1/subscriptions', { query, from })).id;
  }

  async awaitPeers(count: number): Promise<void> {
    const up = async (): Promise<number> =>
      (await this.call<{ peers: { state: string }[] }>('GET', '/v1/network')).peers.filter(
        ({ state }) => state === 'up',
      ).length;
    for (const deadline = Date.now() + START_MS_MAX; (await up().catch(() => 0)) < count; await setTimeout(200))
      if (Date.now() > deadline) throw new Error('the hub has not started');
  }

  async stop(): Promise<void> {
    await Promise.all(
      [...this.roles.values()].map((role) => (role.kill('SIGKILL') ? once(role, 'exit') : Promise.resolve())),
    );
    this.#agent.destroy();
  }
}

/** `starglobe serve`, with its default settings. */
export async function withEmbeddedHub<Result>(folder: string, use: (hub: Hub) => Promise<Result>): Promise<Result> {
  const port = await freePort();
  const hub = new Hub(port, {});
  try {
    hub.roles.set('serve', hub.spawn(['serve', '--port', String(port), '--data', join(folder, 'data')]));
    await hub.awaitPeers(1);
    return await use(hub);
  } finally {
    await hub.stop();
  }
}

/** A broker, Postgres, an optimizer, a gateway and these peers. */
export async function withCluster<Result>(
  folder: string,
  peers: readonly string[],
  use: (hub: Hub) => Promise<Result>,
  tuning?: Tuning,
): Promise<Result> {
  const services = new Services(join(folder, 'services'), tuning);
  await services.start();
  const port = await freePort();
  const hub = new Hub(port, services.settings);
  try {
    hub.roles.set('optimizer', hub.spawn(['optimizer', '--allow-target', '127.0.0.1']));
    hub.roles.set('gateway', hub.spawn(['gateway', '--port', String(port)]));
    for (const id of peers) hub.startPeer(id);
    await hub.awaitPeers(peers.length);
    return await use(hub);
  } finally {
    await hub.stop();
    await services.stop();
  }
}

export async function succeed(child: ChildProcess): Promise<void> {
  const [status] = (await once(child, 'exit')) as [number];
  if (status !== 0) throw new Error(`${child.spawnargs.join(' ')} failed`);
}

export function cpuSeconds({ pid }: ChildProcess): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** In megabytes. Mapped pages of files count as resident, but are the system's cache, which it takes back at need. */
export function memoryOf({ pid }: ChildProcess): { own: number; mapped: number } {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const read = (name: string): number => (Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  return { own: read('RssAnon') + read('RssShmem'), mapped: read('RssFile') };
}

export interface PeakMemory {
  readonly byRole: ReadonlyMap<string, number>;
  /** The peak memory of all roles together. */
  readonly together: number;
}

/** Samples the roles' own memory, in megabytes, until it is stopped. */
export function watchMemory({ roles }: Hub): { stop(): PeakMemory } {
  const byRole = new Map<string, number>();
  let together = 0;
  const timer = setInterval(() => {
    let sum = 0;
    for (const [name, role] of roles) {
      if (role.exitCode !== null || role.signalCode !== null) continue;
      const { own } = memoryOf(role);
      byRole.set(name, Math.max(byRole.get(name) ?? 0, own));
      sum += own;
    }
    together = Math.max(together, sum);
  }, MEMORY_SAMPLE_MS).unref();
  return {
    stop: () => {
      clearInterval(timer);
      return { byRole, together };
    },
  };
}
