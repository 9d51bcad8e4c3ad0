import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const BIN = resolve('bin/starglobe.js');
/** A test's process ends too soon to gain from V8's optimizing of Postgres and QuickJS, which takes up to a second each. */
const QUICK_START = ['--no-wasm-dynamic-tiering', '--no-wasm-tier-up'];
const running = new Set<Command>();
const folders: string[] = [];

afterAll(async () => {
  await Promise.all([...running].map((command) => command.kill('SIGKILL')));
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

export function scratchFolder() {
  folders.push(mkdtempSync(join(tmpdir(), 'starglobe-test-')));
  return folders[folders.length - 1];
}

/** Repeats a check until it passes, and returns its result. The pauses grow, since most conditions hold soon. */
export async function eventually<Result>(check: () => Result | Promise<Result>, patienceMs = 60_000): Promise<Result> {
  const deadline = Date.now() + patienceMs;
  for (let pauseMs = 20; ; pauseMs = Math.min(1.5 * pauseMs, 200)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await setTimeout(pauseMs);
  }
}

/** The built command, as a process of its own. */
export class Command {
  stdout = '';
  stderr = '';
  readonly child;
  readonly ended: Promise<{ status: number | null; stdout: string; stderr: string }>;

  constructor(args: string[], env: Record<string, string | undefined> = {}, { bin = BIN, cwd = '.' } = {}) {
    // Each process would take 40 ms to read extra certificates, and no test reaches a host that needs them.
    const inherited = Object.entries(process.env).filter(
      ([name]) => !name.startsWith('STARGLOBE_') && !['NODE_ENV', 'NODE_EXTRA_CA_CERTS'].includes(name),
    );
    this.child = spawn(process.execPath, [...QUICK_START, bin, ...args], {
      cwd,
      env: { ...Object.fromEntries(inherited), ...env },
    });
    this.child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    running.add(this);
    this.ended = once(this.child, 'close').then(([status]) => {
      running.delete(this);
      return { status, stdout: this.stdout, stderr: this.stderr };
    });
  }

  /** Waits for a pattern on standard error. */
  async says(pattern: RegExp) {
    await eventually(() => running.has(this) && expect(this.stderr).toMatch(pattern));
    expect(this.stderr).toMatch(pattern);
    return pattern.exec(this.stderr)!;
  }

  kill(signal: NodeJS.Signals) {
    this.child.kill(signal);
    return this.ended;
  }
}

export function starglobe(args: string[], input = '', env = {}) {
  const command = new Command(args, env);
  command.child.stdin.on('error', () => {}).end(input);
  return command.ended;
}

/** What `starglobe run` makes of NDJSON items on the stream `name`. */
export async function runAlone(query: string, name: string, items: string) {
  const { stdout, stderr, status } = await starglobe(
    ['run', '-e', query, '--stream', `${name}=-[format=ndjson]`, '--format', 'ndjson'],
    items,
  );
  expect({ stderr, status }).toEqual({ stderr: '', status: 0 });
  return stdout;
}
