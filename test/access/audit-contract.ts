import type { AuditEntry } from '#control';
import type { Api } from '../support/api.js';
import { packageOf, RANK, upload } from '../support/plugins.js';
import { receiver } from '../support/receivers.js';
import { SIGNING_SECRET } from './secret-search.js';
import { cli, refusalOf, userOf } from './support.js';

export function auditContract(operatorOf: () => Api) {
  let admin: Api;
  const entriesOf = async (query: string): Promise<AuditEntry[]> => (await admin.ok('GET', `/v1/audit?${query}`)).items;

  beforeAll(() => void (admin = operatorOf()));

  test('says who changed what, and has neither secrets nor requests that changed nothing', async () => {
    const user = await userOf(admin, 'busy', ['subscribe', 'plugins', 'publish:busy*']);
    await userOf(admin, 'colleague', ['read']);
    const server = await receiver();
    const hook = { type: 'webhook', url: `${server.url}/hook-path`, secret: SIGNING_SECRET };
    await user.ok('PUT', '/v1/streams/busy');
    await user.ok('PUT', '/v1/streams/busy');
    await user.ok('PUT', '/v1/streams/busy', { private: true, readers: ['colleague'] });
    expect(await refusalOf(user, 'PUT', '/v1/streams/busy', { partitions: 2 })).toMatch(/^409/);
    await user.publish('busy', '{"n": 1}');
    const id = await user.subscribe('stream("busy")', {
      deliver: [hook],
      failureWebhook: `${server.url}/failure-path`,
    });
    await user.ok('PATCH', `/v1/subscriptions/${id}`, { query: 'stream("busy")/n' });
    await user.ok('POST', `/v1/subscriptions/${id}/pause`);
    await user.ok('PUT', `/v1/subscriptions/${id}/deliveries/1`, hook);
    await user.ok('DELETE', `/v1/subscriptions/${id}`);
    const url = `postgres://reader:url-password@127.0.0.1:${server.port}/survey`;
    await user.ok('PUT', '/v1/sources/busy', { type: 'postgres', url, password: 'own-password', table: 't' });
    await user.ok('DELETE', '/v1/sources/busy');
    await user.ok('PUT', '/v1/catalogs/busy', 'n\n1\n', { 'content-type': 'text/csv' });
    await user.ok('PATCH', '/v1/catalogs/busy', { private: true });
    await upload(user, await packageOf('busy', '1.0.0', RANK));
    await user.ok('POST', '/v1/statements', { text: 'CREATE STREAM busy_too; DROP VIEW IF EXISTS busy_not' });
    await user.ok('POST', '/v1/streams/busy/end');
    await user.ok('DELETE', '/v1/streams/busy');

    const entries = await entriesOf('owner=busy');
    expect(entries.map(({ action, subject }) => `${action} ${subject.replace(id, 'ID')}`)).toEqual([
      'stream.create busy',
      'stream.change busy',
      'subscription.create ID',
      'subscription.edit ID',
      'subscription.pause ID',
      'delivery.change ID',
      'subscription.delete ID',
      'source.create busy',
      'source.delete busy',
      'catalog.upload busy',
      'catalog.change busy',
      'plugin.publish busy',
      'stream.create busy_too',
      'stream.end busy',
      'stream.delete busy',
    ]);
    expect(new Set(entries.map(({ token }) => token))).toEqual(new Set([user.id]));
    expect(entries[1].details).toEqual({ private: true, readers: ['colleague'] });
    expect(entries[2].details).toEqual({ query: 'stream("busy")', deliver: [{ type: 'webhook', url: server.url }] });
    const all = JSON.stringify(await entriesOf('limit=1000'));
    for (const secret of ['-path', '-password', SIGNING_SECRET, user.token]) expect(all).not.toContain(secret);
  });

  test("has the admins' own changes, and can be read in pages and from a time on", async () => {
    const chief = await userOf(admin, 'chief', ['admin']);
    const guest = await userOf(chief, 'guest', ['read']);
    await chief.ok('PUT', '/v1/network/links/2/0', { bandwidth: 1000 });
    await admin.ok('DELETE', `/v1/tokens/${guest.id}`);
    const [made, revoked] = await entriesOf(`subject=${guest.id}`);
    expect(made).toMatchObject({
      owner: 'chief',
      action: 'token.create',
      details: { owner: 'guest', scopes: ['read'] },
    });
    expect([revoked.owner, revoked.action]).toEqual([undefined, 'token.revoke']);

    const first = await admin.ok('GET', `/v1/audit?since=${made.time}&limit=2`);
    expect(first.items).toMatchObject([made, { owner: 'chief', action: 'link.change', subject: '2/0' }]);
    expect(await admin.ok('GET', `/v1/audit?after=${first.next}`)).toEqual({ items: [revoked] });
    expect((await cli(chief, 'audit', '--subject', guest.id)).stdout).toMatch(
      /^time .*\n\S+ +chief +\w+ +token.create .*\n\S+ +\(operator\) +- +token.revoke .*\n$/,
    );
  });
}
