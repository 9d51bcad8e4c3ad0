import { guardedHub, userOf } from '../access/support.js';
import { Api, serve } from '../support/api.js';
import { scratchFolder } from '../support/command.js';
import { button, card, column, downloaded, lists, open, sees } from './support/browser.js';

test('a hub with a token has the page ask for it, and refuses a wrong one', async () => {
  const token = 'a-token-that-is-long-enough';
  const { api } = await serve(scratchFolder(), [], { STARGLOBE_TOKEN: token });
  const page = await open(api.url, 'results');
  await page.getByLabel('Token').fill('a guess');
  await page.keyboard.press('Enter');
  await sees(page.getByRole('alert'), 'The token is wrong, has expired, or has been revoked.');
  await page.getByLabel('Token').fill(token);
  await button(page, 'Unlock').click();
  await page.getByText('The hub has no subscription yet').waitFor();

  const headers = { authorization: `Bearer ${token}` };
  await api.ok('PUT', '/v1/streams/s', {}, headers);
  await api.ok('POST', '/v1/subscriptions', { query: 'SELECT n FROM s' }, headers);
  await api.ok('POST', '/v1/streams/s/items', '{"n": 7}', headers);
  await page.reload();
  await lists(column(page, 2), ['7']);
  expect((await downloaded(page, 'NDJSON')).toString()).toBe('{"n":7}\n');
});

test("a user's token sees owners and its own subscriptions, and can be forgotten", async () => {
  const { admin: operator } = await guardedHub();
  const { url } = operator;
  const survey = await userOf(operator, 'survey', ['subscribe', 'publish:*']);
  const leiden = await userOf(operator, 'leiden', ['subscribe', 'publish:mine']);
  const admin = await userOf(operator, 'operations', ['admin']);
  await survey.ok('PUT', '/v1/streams/s', {});
  await survey.subscribe('SELECT n FROM s', { name: 'theirs' });
  await leiden.subscribe('SELECT n FROM theirs', { name: 'mine', private: true });

  const page = await open(url, 'network/stream/theirs');
  const details = card(page, 'Details');
  const note = page.getByRole('note');
  const producer = details.getByRole('link', { name: 'a subscription', exact: true });
  const unlock = async ({ token = '' }: Api) => {
    await page.getByLabel('Token').fill(token);
    await button(page, 'Unlock').click();
  };
  await unlock(leiden);
  await sees(details, /Written by\s+a subscription\s+Owner\s+survey\s+Rate/);
  expect(await producer.count()).toBe(0);
  await sees(note, 'only the subscriptions of leiden');
  await page.goto(`${url}/#/network/stream/mine`);
  await sees(details, /Owner\s+leiden\s+Open to\s+its owner private/);
  await producer.click();
  await sees(details, /Owner\s+leiden\s+Seen/);
  await page.getByRole('link', { name: 'Savings' }).click();
  await sees(note, 'only the subscriptions of leiden');

  await button(page, 'Forget token').click();
  await unlock(admin);
  await page.goto(`${url}/#/network/stream/theirs`);
  await producer.waitFor();
  expect(await note.count()).toBe(0);
});

test('the page says when the hub is away, goes on when it is back, and marks the peer that is not', async () => {
  const data = scratchFolder();
  const { api, command } = await serve(data, ['--peers', '2']);
  await api.ok('PUT', '/v1/network/links/0/1', {});
  await api.ok('PUT', '/v1/streams/s', { peer: '0' });
  const page = await open(api.url, `results/${await api.subscribe('SELECT n FROM s')}`);
  await api.publish('s', '{"n": 1}');
  await lists(column(page, 2), ['1']);

  await command.kill('SIGTERM');
  await sees(page.getByRole('alert'), "The hub can't be reached.");
  expect(await column(page, 2).allInnerTexts()).toEqual(['1']);

  await serve(data, ['--peers', '1', '--port', new URL(api.url).port]);
  await api.publish('s', '{"n": 2}');
  await lists(column(page, 2), ['2', '1']);
  await sees(page.getByRole('status', { name: 'Connection' }), 'Live');
  await lists(page.getByRole('alert'), []);
  await page.getByRole('link', { name: 'Network' }).click();
  await sees(page.getByRole('treeitem', { name: /^Peer 1/ }), 'lost');
  expect(await page.locator('.peer.lost').getAttribute('data-peer')).toBe('1');
});
