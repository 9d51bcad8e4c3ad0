import { promises as dns } from 'node:dns';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { isRange, Reach } from '#connectors';
import { receiver } from '../support/receivers.js';

test('loopback, private and link-local addresses are refused, in any spelling', () => {
  const allowed = (addresses: string) => addresses.split(' ').filter((address) => new Reach([]).allows(address));
  expect(allowed('127.0.0.2 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0')).toEqual([]);
  expect(allowed('::1 :: fd00::1 fe80::1 ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::a00:1 2002:a00:1::')).toEqual([]);
  expect(allowed('203.0.113.5 172.32.0.1 2001:db8::1')).toHaveLength(3);
});

test('a range allows its own addresses only', () => {
  const reach = new Reach(['10.1.0.0/16', '192.168.0.7', 'fd00::/64']);
  const addresses = ['10.1.255.1', '10.2.0.1', '192.168.0.7', '192.168.0.8', 'fd00::5', 'fd01::5', '::ffff:10.1.0.1'];
  expect(addresses.map((address) => reach.allows(address))).toEqual([true, false, true, false, true, false, true]);
  expect(['10.0.0.0/33', 'example.org', '10.0.0/8', '::/129', '10.0.0.0/', ''].filter(isRange)).toEqual([]);
});

test('a name is looked up for each call, which goes to the address that was checked', async () => {
  const open = await receiver();
  const closed = await receiver(undefined, '127.0.0.2');
  const twin = createServer((_, response) => response.writeHead(202, { connection: 'close' }).end());
  await once(twin.listen(closed.port, '127.0.0.1').unref(), 'listening');
  const lookup = jest.spyOn(dns, 'lookup');
  const call = (port: number, ...addresses: string[]) => {
    lookup.mockResolvedValueOnce(addresses.map((address) => ({ address, family: 4 })) as never);
    const request = { headers: {}, signal: AbortSignal.timeout(20_000) };
    return new Reach(['127.0.0.1']).fetch(`http://hook.invalid:${port}/`, request);
  };
  expect((await call(open.port, '127.0.0.1')).status).toBe(204);
  await expect(call(closed.port, '127.0.0.2')).rejects.toThrow('has a loopback or private address');
  expect((await call(closed.port, '127.0.0.2', '127.0.0.1')).status).toBe(202);
  expect([open.calls.length, closed.calls.length]).toEqual([1, 0]);
  lookup.mockRestore();
  twin.close();
});
