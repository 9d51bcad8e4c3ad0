import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

/** Linux counts a process's time in hundredths of a second. */
const TICKS_PER_SECOND = 100;

/** A hub's processes, measured from outside as a user would see them. */
export class Hub {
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

export async function succeed(child: ChildProcess): Promise<void> {
  const [status] = (await once(child, 'exit')) as [number];
  if (status !== 0) throw new Error(`${child.spawnargs.join(' ')} failed`);
}

export function cpuSeconds({ pid }: ChildProcess): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

export function residentMegabytes({ pid }: ChildProcess): number {
  return Math.round((Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6);
}
