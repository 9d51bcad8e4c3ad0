import type { Api } from '../support/api.js';
import { receiver } from '../support/receivers.js';
import { guardedHub, userOf } from './support.js';

test("a repeated request to subscribe or deliver gets its webhook's secret again, and another owner's key is another key", async () => {
  const { admin } = await guardedHub(['--allow-target', '127.0.0.1']);
  await admin.ok('PUT', '/v1/streams/s');
  const owner = await userOf(admin, 'survey', ['subscribe']);
  const other = await userOf(admin, 'other', ['subscribe']);
  const body = { query: 'stream("s")', deliver: [{ type: 'webhook', url: (await receiver()).url }] };
  const post = (user: Api) => user.ok('POST', '/v1/subscriptions', body, { 'idempotency-key': 'night-1' });
  const { id, deliveries } = await post(owner);
  const [{ secret }] = deliveries;
  expect(secret).toMatch(/^whsec_/);
  expect(await post(owner)).toMatchObject({ id, deliveries: [{ secret }] });

  const foreign = await post(other);
  expect(foreign.id).not.toBe(id);
  expect(foreign.deliveries[0].secret).not.toBe(secret);

  const add = (key: string) =>
    owner.ok('POST', `/v1/subscriptions/${id}/deliveries`, body.deliver[0], { 'idempotency-key': key });
  const added = await add('hook-1');
  expect(added).toMatchObject({ number: 2, secret: expect.stringMatching(/^whsec_/) });
  expect(await add('hook-1')).toMatchObject({ number: 2, secret: added.secret });
  expect(await add('hook-2')).toMatchObject({ number: 3 });

  const { items } = await admin.ok('GET', '/v1/audit');
  expect(items.filter(({ action }) => action === 'subscription.create')).toHaveLength(2);
  expect(items.filter(({ action }) => action === 'delivery.create')).toHaveLength(2);
});
