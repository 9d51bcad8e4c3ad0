import { appendFileSync, chownSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Daemon, freePort, runTool } from './processes.js';

/** Debian keeps the server's programs off the PATH. */
const DEBIAN_VERSIONS = '/usr/lib/postgresql';

function program(name: string): string {
  const versions = existsSync(DEBIAN_VERSIONS)
    ? readdirSync(DEBIAN_VERSIONS).sort((a, b) => Number(b) - Number(a))
    : [];
  return versions.map((version) => join(DEBIAN_VERSIONS, version, 'bin', name)).find(existsSync) ?? name;
}

/** Postgres refuses to run as root. */
function account(): { uid: number; gid: number } | undefined {
  return process.getuid?.() === 0
    ? { uid: Number(runTool('id', ['-u', 'nobody'])), gid: Number(runTool('id', ['-g', 'nobody'])) }
    : undefined;
}

/** A Postgres server on loopback, without passwords. */
export class Postgres extends Daemon {
  readonly #home: string;
  readonly #data: string;

  constructor(parent: string) {
    const home = join(parent, 'postgres');
    super(home);
    this.#home = home;
    this.#data = join(home, 'data');
  }

  get url(): string {
    const settings = readFileSync(join(this.#data, 'postgresql.auto.conf'), 'utf8');
    // A replica has its primary's port before its own.
    const port = [...settings.matchAll(/^port = (\d+)$/gm)].at(-1)?.[1];
    return `postgres://starglobe@127.0.0.1:${port}/postgres`;
  }

  /** With the address of another server, it becomes a read replica of that one. */
  async create(primaryUrl?: string): Promise<void> {
    const owner = account();
    mkdirSync(this.#home, { recursive: true });
    if (owner) chownSync(this.#home, owner.uid, owner.gid);
    const options = { ...owner, cwd: this.#home };
    if (primaryUrl === undefined) {
      const settings = ['--username', 'starglobe', '--auth', 'trust', '--encoding', 'UTF8', '--locale', 'C'];
      runTool(program('initdb'), ['--pgdata', this.#data, ...settings], options);
    } else {
      const settings = ['--dbname', primaryUrl, '--write-recovery-conf', '--checkpoint', 'fast', '--no-sync'];
      runTool(program('pg_basebackup'), ['--pgdata', this.#data, ...settings], options);
    }
    appendFileSync(
      join(this.#data, 'postgresql.auto.conf'),
      `port = ${await freePort()}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n`,
    );
  }

  start(): Promise<void> {
    this.launch(program('postgres'), ['-D', this.#data], account());
    return this.awaitOutput('ready to accept');
  }
}
