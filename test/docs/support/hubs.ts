import { Api } from '../../support/api.js';
import { Command, eventually, scratchFolder } from '../../support/command.js';
import { mailbox } from '../../support/receivers.js';

/** What reads comes before what it reads. */
const COLLECTIONS = ['plans', 'sources', 'subscriptions', 'streams', 'catalogs', 'regions'];

/** Its mail goes to a mock, and its webhooks may. */
export async function startHub(flags: string[], cwd: string) {
  const env = {
    STARGLOBE_SMTP: (await mailbox('hub', 'secret')).url,
    STARGLOBE_MAIL_FROM: 'hub@example.org',
    STARGLOBE_ALLOW_MAIL: 'example.org',
  };
  const command = new Command(['serve', ...flags, '--port', '0', '--allow-target', '127.0.0.1/32'], env, { cwd });
  const [, url] = await command.says(/listening on (\S+),/);
  return { command, api: new Api(url) };
}

export type Hub = Awaited<ReturnType<typeof startHub>>;

let shared: Hub | undefined;

/** A hub without flags, and without what the page before left on it. Emptying one is far cheaper than starting one. */
export async function emptyHub(): Promise<Hub> {
  // A hub that has had a token never opens again.
  if (shared && (await shared.api.call('GET', '/v1/streams')).status === 401) {
    await shared.command.kill('SIGKILL');
    shared = undefined;
  }
  const { api } = (shared ??= await startHub([], scratchFolder()));
  for (const path of COLLECTIONS.map((name) => `/v1/${name}`))
    await eventually(async () => {
      for (const { id, name } of (await api.ok('GET', path)).items)
        await api.call('DELETE', `${path}/${encodeURIComponent(id ?? name)}`);
      expect((await api.ok('GET', path)).items).toEqual([]);
    });
  return shared;
}
