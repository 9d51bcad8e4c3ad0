import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';

const COMMAND = 'bin/starglobe.js';

/** A running hub, used as from a shell. */
export class Hub {
  constructor(
    private readonly url: string,
    private readonly processes: { env: NodeJS.ProcessEnv; signal: AbortSignal },
  ) {}

  /** Shows and runs a client command, and gives what it prints. */
  async command(...args: string[]): Promise<string> {
    console.error(`$ starglobe ${args.join(' ')}`);
    const line = [COMMAND, ...args, '--url', this.url];
    return (await promisify(execFile)(process.execPath, line, { ...this.processes, maxBuffer: Infinity })).stdout;
  }

  async get<Answer>(path: string): Promise<Answer> {
    const response = await fetch(this.url + path);
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as Answer;
  }
}

/** Runs `starglobe serve` on a free loopback port while `use` works, or until this process is told to stop. */
export async function withHub<Result>(
  data: string,
  peers: number,
  use: (hub: Hub) => Promise<Result>,
): Promise<Result> {
  // Settings that are meant for the user's own hub, such as its token, don't apply to this one.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('STARGLOBE_')));
  const clients = new AbortController();
  const line = [COMMAND, 'serve', '--port', '0', '--peers', `${peers}`, '--data', data];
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
