import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from '../support/api.js';
import { eventually } from '../support/command.js';
import { receiver } from '../support/receivers.js';
import { cli, follow, refusalOf, userOf } from './support.js';

const UNABLE_TO_SUBSCRIBE = { state: 'paused', reason: 'its owner has no valid token that may subscribe' };
const UNABLE_TO_FEED = { state: 'paused', reason: 'its owner has no valid token that may publish to its stream' };

export function revocationContract(operatorOf: () => Api, folder: string) {
  let admin: Api;
  const revoke = ({ id }: { id: string }) => admin.ok('DELETE', `/v1/tokens/${id}`);

  /** A private stream, and its reader's subscription with a webhook. */
  async function listening(owner: string, answer?: Parameters<typeof receiver>[0]) {
    const user = await userOf(admin, owner, ['subscribe']);
    const hook = await receiver(answer);
    const stream = `for_${owner}`;
    await admin.ok('PUT', `/v1/streams/${stream}`, { private: true, readers: [owner] });
    const id = await user.subscribe(`stream("${stream}")`, { deliver: [{ type: 'webhook', url: hook.url }] });
    const witnessHook = await receiver();
    await admin.subscribe(`stream("${stream}")`, { deliver: [{ type: 'webhook', url: witnessHook.url }] });
    /** Returns once the item has reached a webhook that is still allowed. */
    const publish = async (n: number) => {
      await admin.publish(stream, `{"n": ${n}}`);
      await witnessHook.gets(n);
    };
    return { user, id, hook, publish, received: () => hook.calls.map(({ body }) => JSON.parse(body).n) };
  }

  beforeAll(() => void (admin = operatorOf()));

  test('stops its webhook before the answer, and a new token takes it up with nothing lost', async () => {
    const { user, id, publish, received } = await listening('leaver');
    const spare = await userOf(admin, 'leaver', ['subscribe']);
    await userOf(admin, 'leaver', ['read', 'publish:for_leaver']);
    await revoke(spare);
    await publish(1);
    await admin.reaches(id, { state: 'running', deliveries: [{ delivered: 1 }] });

    await revoke(user);
    await publish(2);
    const paused = { ...UNABLE_TO_SUBSCRIBE, emitted: 1, lag: 1, deliveries: [UNABLE_TO_SUBSCRIBE] };
    expect(await admin.ok('POST', `/v1/subscriptions/${id}/resume`)).toMatchObject(paused);
    expect(received()).toEqual([1]);

    const next = await userOf(admin, 'leaver', ['subscribe']);
    await next.reaches(id, { state: 'running', deliveries: [{ state: 'running', delivered: 2 }] });
    expect(received()).toEqual([1, 2]);
  });

  test("holds back the results that its webhook had yet to take, and leaves its owner's own pause alone", async () => {
    let status = 503;
    const { user, id, hook, publish } = await listening('debtor', () => [status, { 'retry-after': '1' }]);
    const resting = await user.subscribe('stream("for_debtor")/n');
    await user.ok('POST', `/v1/subscriptions/${resting}/pause`);
    await publish(1);
    await hook.gets(1);
    await revoke(user);
    const attempts = hook.calls.length;
    status = 204;
    // New settings would end its wait for the next attempt.
    await admin.ok('PUT', `/v1/subscriptions/${id}/deliveries/1`, { type: 'webhook', url: `${hook.url}/new` });
    await publish(2);
    await publish(3);
    await admin.reaches(id, { deliveries: [{ ...UNABLE_TO_SUBSCRIBE, delivered: 0, pending: 1 }] });
    expect(hook.calls).toHaveLength(attempts);

    await userOf(admin, 'debtor', ['subscribe']);
    await admin.reaches(id, { deliveries: [{ delivered: 3 }] });
    await admin.reaches(resting, { state: 'paused', emitted: 0 });
  });

  test('by expiring is refused, loses its connections, and has its subscriptions paused', async () => {
    const { user, id, publish, received } = await listening('visitor');
    await publish(1);
    await admin.reaches(id, { deliveries: [{ delivered: 1 }] });
    const expiresAt = new Date(Date.now() + 3000).toISOString();
    const made = await admin.ok('POST', '/v1/tokens', { owner: 'visitor', scopes: ['subscribe'], expiresAt });
    const brief = new Api(admin.url, made.token);
    const open = await follow(brief, `/v1/subscriptions/${id}/results`);
    expect([made.expiresAt, open.status]).toEqual([expiresAt, 200]);
    await revoke(user);

    await eventually(() => expect(open.ended).toBe(true));
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(expiresAt));
    expect(await refusalOf(brief, 'GET', '/v1/streams')).toMatch(/^401 .* has expired/);
    await admin.reaches(id, { ...UNABLE_TO_SUBSCRIBE, deliveries: [UNABLE_TO_SUBSCRIBE] });
    // Unlike a revocation, an expiry has no answer that waits for the peer.
    await admin.ok('POST', `/v1/subscriptions/${id}/pause`);
    await admin.ok('POST', `/v1/subscriptions/${id}/resume`);
    await publish(2);
    expect(await admin.ok('GET', `/v1/subscriptions/${id}`)).toMatchObject({ emitted: 1 });
    expect(received()).toEqual([1]);

    const { stdout } = await cli(admin, ...'token create visitor --scope subscribe --expires 2999-06-30'.split(' '));
    const renewed = new Api(admin.url, stdout.trim());
    expect(await renewed.ok('GET', '/v1/tokens/self')).toMatchObject({ expiresAt: '2999-06-30T00:00:00.000Z' });
    await renewed.reaches(id, { deliveries: [{ delivered: 2 }] });
  });

  test('pauses its source, which goes on from its place', async () => {
    const path = join(folder, 'nightly');
    mkdirSync(path);
    const source = { type: 'folder', path, settleSeconds: 0.2 };
    const user = await userOf(admin, 'night-shift', ['admin']);
    await user.ok('PUT', '/v1/sources/nightly', source);
    await admin.ok('PUT', '/v1/sources/witness', source);
    writeFileSync(join(path, '1.csv'), 'n\n1\n');
    await admin.shows('/v1/sources/nightly', { accepted: 1 });

    await revoke(user);
    for (const n of [2, 3]) {
      writeFileSync(join(path, `${n}.csv`), `n\n${n}\n`);
      await admin.shows('/v1/sources/witness', { accepted: n });
    }
    expect(await admin.ok('GET', '/v1/sources/nightly')).toMatchObject({ ...UNABLE_TO_FEED, accepted: 1 });

    await userOf(admin, 'night-shift', ['subscribe', 'publish:other']);
    expect(await admin.ok('GET', '/v1/sources/nightly')).toMatchObject(UNABLE_TO_FEED);
    await userOf(admin, 'night-shift', ['publish:night*']);
    await admin.shows('/v1/sources/nightly', { state: 'running', accepted: 3 });
    expect(await admin.stored('nightly')).toBe('{"n":1}\n{"n":2}\n{"n":3}\n');
  });
}
