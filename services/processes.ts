import { spawn, spawnSync, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const START_MS_MAX = 90_000;

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Runs a tool, and returns its output. If the tool fails, the error has that output. */
export function runTool(command: string, args: readonly string[], options: SpawnOptions = {}): string {
  const { status, stdout, stderr, error } = spawnSync(command, args, { ...options, encoding: 'utf8' });
  if (error)
    throw new Error(`${command} can't be run (${error.message}). The services need Java 17, Maven and Postgres.`);
  if (status !== 0) throw new Error(`${command} failed:\n${(stdout + stderr).slice(-2000)}`);
  return stdout;
}

/** A server that outlives whoever started it. Its folder, which its arguments must name, holds its process id and output. */
export class Daemon {
  readonly #pidFile: string;
  readonly #logFile: string;

  constructor(private readonly folder: string) {
    this.#pidFile = join(folder, 'pid');
    this.#logFile = join(folder, 'output.log');
  }

  /** The server's process id. It is undefined once the server has ended, even if another process has that id. */
  get pid(): number | undefined {
    const pid = existsSync(this.#pidFile) ? readFileSync(this.#pidFile, 'utf8') : undefined;
    return pid && spawnSync('ps', ['-ww', '-o', 'args=', '-p', pid], { encoding: 'utf8' }).stdout.includes(this.folder)
      ? Number(pid)
      : undefined;
  }

  launch(command: string, args: readonly string[], options: SpawnOptions = {}): void {
    rmSync(this.#logFile, { force: true });
    const output = openSync(this.#logFile, 'a');
    const child = spawn(command, args, {
      ...options,
      cwd: this.folder,
      detached: true,
      stdio: ['ignore', output, output],
    });
    closeSync(output);
    child.unref();
    writeFileSync(this.#pidFile, String(child.pid));
  }

  async awaitOutput(ready: string): Promise<void> {
    for (const deadline = Date.now() + START_MS_MAX; ; await setTimeout(200)) {
      const output = readFileSync(this.#logFile, 'utf8');
      if (output.includes(ready)) return;
      if (this.pid === undefined || Date.now() > deadline)
        throw new Error(`The server in ${this.folder} did not start:\n${output.slice(-2000)}`);
    }
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    const { pid } = this;
    if (pid !== undefined) process.kill(pid, signal);
    while (this.pid !== undefined) await setTimeout(100);
  }
}
