import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { SubscriptionAnswer } from '../../../apps/gateway/src/schemas/subscription-schemas.js';

const COMMAND = 'bin/starglobe.js';
const POLL_MS = 50;

/** A running hub, used as from a shell. */
export class Hub {
  constructor(
    private readonly url: string,
    private readonly processes: { env: NodeJS.ProcessEnv; signal: AbortSignal },
  ) {}

  /** Shows and runs a command, and gives what it prints. */
  async command(...args: string[]): Promise<string> {
    console.error(`$ starglobe ${args.map((word) => (word.includes(' ') ? `'${word}'` : word)).join(' ')}`);
    const { env, signal } = this.processes;
    const options = { env: { ...env, STARGLOBE_URL: this.url }, signal, maxBuffer: Infinity };
    return (await promisify(execFile)(process.execPath, [COMMAND, ...args], options)).stdout;
  }

  /** Throws if the hub refuses. Text is sent as it is, and an object as JSON. */
  async send(method: string, path: string, body?: string | object, type = 'application/json'): Promise<Response> {
    const response = await fetch(this.url + path, {
      method,
      headers: body === undefined ? {} : { 'content-type': type },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  async get<Answer>(path: string): Promise<Answer> {
    return (await (await this.send('GET', path)).json()) as Answer;
  }

  /** Subscribes with the query in a file, from the start of its stream, and gives the subscription's id. */
  async subscribe(file: string, members: object = {}): Promise<string> {
    const request = { query: readFileSync(file, 'utf8'), from: 'start', ...members };
    return ((await (await this.send('POST', '/v1/subscriptions', request)).json()) as SubscriptionAnswer).id;
  }

  /** Waits until a subscription has read all that has been published. */
  async caughtUp(id: string): Promise<SubscriptionAnswer> {
    for (; ; await setTimeout(POLL_MS)) {
      const subscription = await this.get<SubscriptionAnswer>(`/v1/subscriptions/${id}`);
      if (subscription.state === 'failed') throw new Error(`A subscription has failed: ${subscription.reason}`);
      if (subscription.lag === 0) return subscription;
    }
  }

  /** A subscription's results as they come, until its stream ends. */
  async *follow<Result>(id: string): AsyncGenerator<Result> {
    const { body } = await this.send('GET', `/v1/subscriptions/${id}/results?format=ndjson&follow=true`);
    const input = Readable.from(body as AsyncIterable<Uint8Array>);
    for await (const line of createInterface({ input })) yield JSON.parse(line) as Result;
  }
}

/** Runs `starglobe serve` on a free loopback port while `use` works, or until this process is told to stop. */
async function withHub(options: readonly string[], use: (hub: Hub) => Promise<string>): Promise<string> {
  // Settings that are meant for the user's own hub, such as its token, don't apply to this one.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('STARGLOBE_')));
  const clients = new AbortController();
  const line = [COMMAND, 'serve', '--port', '0', ...options];
  const server = spawn(process.execPath, line, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => server.kill());
  const closed = once(server, 'close');
  let said = '';
  const listening = new Promise<Hub>((resolve) =>
    server.stderr.setEncoding('utf8').on('data', (text: string) => {
      const url = /listening on (\S+),/.exec((said += text))?.[1];
      if (url !== undefined) resolve(new Hub(url, { env, signal: clients.signal }));
    }),
  );
  try {
    return await Promise.race([
      listening.then(use),
      closed.then(() => Promise.reject(new Error(`The hub has stopped. It said: ${said}`))),
    ]);
  } finally {
    clients.abort();
    server.kill();
    await closed;
  }
}

/**
 * Plays an example on a temporary hub with these options of `serve`, and prints its report. `folder` is for its files, and goes
 * with the hub.
 */
export async function runExample(
  options: readonly string[],
  play: (hub: Hub, folder: string) => Promise<string>,
): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'starglobe-example-'));
  try {
    process.stdout.write(await withHub([...options, '--data', join(folder, 'hub')], (hub) => play(hub, folder)));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function reportFailure(error: Error): void {
  console.error(error.message);
  process.exitCode = 1;
}
