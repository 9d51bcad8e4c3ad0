import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import type { Api } from '../support/api.js';
import { starglobe } from '../support/command.js';

/** A request to subscribe can be repeated with its Idempotency-Key, on any hub. */
export function idempotencyContract(hub: () => Api) {
  const post = (key: string, body: object) => hub().call('POST', '/v1/subscriptions', body, { 'idempotency-key': key });
  const countOn = async (stream: string) =>
    (await hub().ok('GET', '/v1/subscriptions?limit=1000')).items.filter((own) => own.stream === stream).length;

  test('a key makes one subscription, also when its requests overlap or follow an edit', async () => {
    const body = { query: 'stream("keyed")/n' };
    expect((await post('one', body)).status).toBe(400);
    await hub().ok('PUT', '/v1/streams/keyed');
    const answers = await Promise.all([1, 2, 3].map(() => post('one', body)));
    const { id } = answers[0].json;
    await hub().ok('PATCH', `/v1/subscriptions/${id}`, { query: 'stream("keyed")/flux' });
    answers.push(await post('one', body));
    expect(answers).toMatchObject(answers.map(() => ({ status: 201, json: { id } })));
    expect(await countOn('keyed')).toBe(1);

    expect(await post('one', { ...body, from: 'start' })).toMatchObject({ status: 422 });
    expect((await post('two', body)).json.id).not.toBe(id);
    await hub().ok('DELETE', `/v1/subscriptions/${id}`);
    expect((await post('one', body)).json.id).not.toBe(id);
    expect(await countOn('keyed')).toBe(2);
  });

  test('the command repeats a request whose answer is lost, and makes one subscription', async () => {
    await hub().ok('PUT', '/v1/streams/lossy');
    await hub().publish('lossy', '{"n":1}');
    await hub().ok('POST', '/v1/streams/lossy/end');
    let hasLostAnswer = false;
    const proxy = createServer((client) => {
      const server = connect(Number(new URL(hub().url).port), '127.0.0.1');
      for (const socket of [client, server]) socket.on('error', () => {});
      client.on('close', () => server.destroy()).pipe(server);
      if (hasLostAnswer) server.pipe(client);
      else server.once('data', () => client.destroy());
      hasLostAnswer = true;
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const args = ['subscribe', '-e', 'SELECT n FROM lossy', '--from', 'start', '--url', url];
    expect(await starglobe(args).finally(() => proxy.close())).toMatchObject({ status: 0, stdout: 'n\n1\n' });
    expect(await countOn('lossy')).toBe(1);
  });
}
