import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { refusalOf } from '../../access/support.js';
import { Api } from '../../support/api.js';
import { parsed } from '../../support/plugins.js';
import { receiver } from '../../support/receivers.js';
import { sendJson, sendPackets, sendPhotons, sendStars } from './items.js';
import type { Answers } from './releases.js';

const each = (name: string, ...values: unknown[]) => values.map((value) => ({ [name]: value }));

/**
 * Worked out from the items alone. The photons are, as (t, en), with a bar where the recipe stopped:
 * (1, 1) (2, 2) (3, 3) (11, 4) (12, 5) (13, 6) (14, 7) | (15, 8) (21, 9) (22, 10) (23, 2)
 */
const RESULTS = {
  filter: [3, 11, 12, 13, 14, 15, 21, 22].map((t, i) => ({ '@id': `p${t}`, t, en: i + 3 })),
  countWindow: each('sum', 1 + 2 + 3 + 4, 3 + 4 + 5 + 6, 5 + 6 + 7 + 8, 7 + 8 + 9 + 10),
  timeWindow: [
    { from: 0, mean: (1 + 2 + 3) / 3 },
    { from: 10, mean: (4 + 5 + 6 + 7 + 8) / 5 },
    { from: 20, mean: (9 + 10 + 2) / 3 },
  ],
  overLink: each('t', 13, 14, 15, 21, 22),
  windowOverLink: each('sum', 1 + 2 + 3 + 4 + 5, 6 + 7 + 8 + 9 + 10),
  plugin: each('total', 1, 3, 6, 10, 15, 21, 28, 36, 45, 55, 57),
  view: each('t', 12, 13, 14, 15, 21, 22),
  plan: each('t', 1, 11, 14, 22),
  crossMatch: [
    { name: '007', known: 'Vela' },
    { name: 'α UMi', known: 'Polaris' },
    { name: 'new', known: 'Polaris' },
  ],
  bundledPlugin: each('z', -1, 1, 1, 0),
  region: each('name', 'α UMi', 'new'),
};

/** Publishes more to the recipe's hub, and checks results that depend on what it had stored. */
export async function expectToGoOn(api: Api, { ids, webhookSecret, items }: Answers) {
  const hook = await receiver();
  const delivery = `/v1/subscriptions/${ids.delivery}`;
  const [{ number }] = (await api.ok('GET', delivery)).deliveries;
  await api.ok('PUT', `${delivery}/deliveries/${number}`, { type: 'webhook', url: hook.url });
  for (const id of [ids.delivery, ids.unreadTable, ids.unreadBundle])
    await api.ok('POST', `/v1/subscriptions/${id}/resume`);

  await sendPhotons(api, [15, 8], [21, 9], [22, 10], [23, 2]);
  await sendStars(api, 'new,40,89', 'far,0,0');
  await sendPackets(api, { id: 3n, mag: 16 });
  await sendJson(api, 'spectra', { id: 2, flux: [3.5] });
  expect(await api.call('POST', '/v1/streams/spectra/items', '{"id": "text"}')).toMatchObject({ status: 400 });
  await sendJson(api, 'alerts', { id: 'a', mag: 16 }, { id: 'b', mag: 32 });
  await sendJson(api, 'bursts', { name: 'b3', t: 206 });
  await sendJson(api, 'neutrinos', { name: 'n3', t: 207 });
  for (const stream of ['photons', 'stars', 'packets', 'spectra', 'alerts', 'bursts', 'neutrinos', 'votable'])
    await api.ok('POST', `/v1/streams/${stream}/end`);

  const results = async (name: string) => parsed<Record<string, unknown>>(await api.results(ids[name]));
  for (const [name, expected] of Object.entries(RESULTS))
    expect({ [name]: await results(name) }).toEqual({ [name]: expected });
  const pairs = (await results('join')).map(({ burst, neutrino }) => `${burst} ${neutrino}`);
  expect(pairs.sort()).toEqual(['b1 n1', 'b2 n2', 'b2 n3', 'b3 n2', 'b3 n3']);
  expect((await results('keyedWindow')).map(({ sum }) => sum).sort()).toEqual([1 + 2, 4 + 16, 8 + 32].sort());
  expect(await api.results(ids.typed)).toBe('{"id":9007199254740993,"flux":[1.5,2.5]}\n{"id":2,"flux":[3.5]}\n');
  expect(await api.results(ids.packets)).toBe('{"id":9007199254740993,"mag":17.5}\n{"id":3,"mag":16}\n');
  expect(await api.results(ids.unreadTable)).toBe(items.votable);
  expect(await api.results(ids.unreadBundle)).toBe('{"id":9007199254740993}\n{"id":2}\n');

  await api.reaches(ids.delivery, { deliveries: [{ delivered: 4, pending: 0 }] });
  const verifier = new Webhook(webhookSecret);
  expect(hook.calls.map(({ body, headers }) => verifier.verify(body, headers as Record<string, string>))).toEqual([
    { id: 'a', mag: 16 },
  ]);
}

/** The file that the source had read has grown by a row. */
export async function expectSourceToGoOn(api: Api, home: string) {
  writeFileSync(join(home, 'incoming/log.csv'), 'n\n1\n2\n3\n');
  await api.shows('/v1/sources/night', { accepted: 3, rejected: 1 });
  expect(parsed(await api.stored('night'))).toEqual(each('n', 1, 2, 3));
}

export async function expectAccessToHold({ url }: Api, tokens: Answers['tokens']) {
  const users = [tokens.owner, tokens.reader, tokens.outsider, tokens.revoked].map((token) => new Api(url, token));
  const answers = await Promise.all(users.map((user) => user.call('GET', '/v1/streams/embargoed')));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 404, 401]);
  const [owner] = users;
  expect(await refusalOf(owner, 'POST', '/v1/subscriptions', { query: 'stream("embargoed")' })).toMatch(/^403 .*quota/);
  const [{ id }] = (await owner.ok('GET', '/v1/subscriptions')).items;
  await owner.publish('embargoed', '{"en": 3}');
  await owner.ok('POST', '/v1/streams/embargoed/end');
  expect(parsed(await owner.results(id))).toEqual(each('total', 2, 2 + 3));
}
