import { Api } from '../support/api.js';
import { eventually, scratchFolder, type Command } from '../support/command.js';
import { receiver } from '../support/receivers.js';
import { accessContract } from './access-contract.js';
import { guardedHub, refusalOf, userOf } from './support.js';

const data = scratchFolder();
const folder = scratchFolder();
const start = () => guardedHub(['--peers', '3', '--allow-private-targets', '--allow-folder', folder], data);
let admin: Api;
let command: Command;

beforeAll(async () => ({ admin, command } = await start()));

accessContract(() => admin, folder);

test('a restart keeps what is private and the audit log, and heeds a token that has expired meanwhile', async () => {
  let status = 503;
  const hook = await receiver(() => [status]);
  const outsider = await userOf(admin, 'outsider', ['subscribe']);
  const lasting = await userOf(admin, 'overnight', ['subscribe']);
  await admin.ok('PUT', '/v1/streams/overnight');
  const id = await lasting.subscribe('stream("overnight")', { deliver: [{ type: 'webhook', url: hook.url }] });
  await admin.publish('overnight', '{"n": 1}');
  await hook.gets(1);
  const expiresAt = new Date(Date.now() + 3000).toISOString();
  await admin.ok('POST', '/v1/tokens', { owner: 'overnight', scopes: ['subscribe'], expiresAt });
  await admin.ok('DELETE', `/v1/tokens/${lasting.id}`);
  const entries = await admin.ok('GET', '/v1/audit?limit=1000');
  await command.kill('SIGKILL');
  await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(expiresAt)));
  status = 204;

  ({ admin } = await start());
  await admin.reaches(id, { state: 'paused', deliveries: [{ state: 'paused', delivered: 0, pending: 1 }] });
  expect(await admin.ok('GET', '/v1/audit?limit=1000')).toEqual(entries);
  for (const path of ['/v1/catalogs/classified', '/v1/regions/classified', '/v1/plugins/classified']) {
    expect(await admin.ok('GET', path)).toMatchObject({ private: true });
    expect(await refusalOf(new Api(admin.url, outsider.token), 'GET', path)).toMatch(/^404/);
  }
});
