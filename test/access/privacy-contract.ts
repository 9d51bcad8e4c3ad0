import { deletion, forward, plan } from '../plans/plan-xml.js';
import type { Api } from '../support/api.js';
import { eventually, starglobe } from '../support/command.js';
import { readings } from '../support/feed.js';
import { logOf, packageOf, PRELUDE, publish, RANK, resultsSoFar, upload, using } from '../support/plugins.js';
import { receiver } from '../support/receivers.js';
import { follow, refusalOf, routesOf, userOf } from './support.js';

let admin: Api;
/** Owns the private stream. */
let survey: Api;
/** May read it. */
let partner: Api;
let outsider: Api;
/** A server that is no Kafka, so that a source stalls. */
let brokers: string[];
const ids = { secret: '', wide: '', narrow: '' };

/** What only the survey knows: a stream's name, a value and a field in it, its constants, and its other names. */
const SECRETS = /embargoed|SN-hush|dispersion|617\.25|hushed/;
const NO_SUCH_ID = '00000000-0000-4000-8000-000000000000';
const CSV = { 'content-type': 'text/csv' };
const XML = { 'content-type': 'application/xml' };
const brighter = (least: number) => `for $r in stream("open")[flux >= ${least}] return <r>{$r/n} {$r/flux}</r>`;
const item = (n: number) => `{"n": ${n}, "name": "SN-hush", "dispersion": 5}\n`;
const namesOf = async (api: Api) =>
  (await api.ok('GET', '/v1/streams')).items.map(({ name }: { name: string }) => name);

/** The hub has the peers 0, 1 and 2, and nothing else yet. */
export function privacyContract(operatorOf: () => Api) {
  beforeAll(async () => {
    admin = operatorOf();
    brokers = [`127.0.0.1:${(await receiver()).port}`];
    for (const ends of ['0/1', '1/2']) await admin.ok('PUT', `/v1/network/links/${ends}`, {});
    await admin.ok('PUT', '/v1/streams/open', { peer: '0' });
    // Costs are compared below, so no sample of the live stream may change them meanwhile.
    await admin.ok('PUT', '/v1/streams/open/statistics?rate=1&batch=1000&live=false', readings(0, 1000));
    await admin.publish('open', readings(0, 1000));
    survey = await userOf(admin, 'survey', ['subscribe', 'plugins', 'publish:embargoed*', 'publish:survey_*']);
    partner = await userOf(admin, 'partner', ['subscribe', 'publish:partner_*']);
    outsider = await userOf(admin, 'outsider', ['subscribe', 'plugins', 'publish:outsider_*']);
    await survey.ok('PUT', '/v1/streams/embargoed', { peer: '0', private: true, readers: ['partner'] });
    await survey.publish('embargoed', item(1));
    ids.secret = await survey.subscribe('stream("embargoed")[dispersion > 1]', { from: 'start', peer: '2' });
    await survey.subscribe('stream("embargoed")/name', { name: 'survey_hushed', from: 'start' });
    await survey.ok('PUT', '/v1/sources/hushed', {
      type: 'kafka',
      brokers,
      topics: ['t'],
      stream: 'embargoed',
    });
    await survey.ok('POST', '/v1/plans', plan('embargoed_copy', 1, forward('embargoed_copy', 'embargoed')), XML);
    await survey.reaches(ids.secret, { emitted: 1 });
  });

  test('"private" in the address is refused where it belongs in the body, and nothing is made', async () => {
    const source = { type: 'kafka', brokers, topics: ['t'] };
    const view = { query: 'stream("open")', name: 'survey_slip' };
    for (const [method, path, body] of [
      ['PUT', '/v1/streams/survey_slip', {}],
      ['PUT', '/v1/sources/survey_slip', source],
      ['POST', '/v1/subscriptions', view],
    ] as const)
      expect(await survey.call(method, `${path}?private=true`, body)).toMatchObject({
        status: 400,
        json: { detail: expect.stringMatching(/^"private" is in the address/) },
      });
    expect(await namesOf(survey)).not.toContain('survey_slip');
  });

  test("an outsider's links show none of a private stream's traffic", async () => {
    const carried = async (api: Api) => (await api.ok('GET', '/v1/network')).links[1].carried.items;
    await eventually(async () => expect(await carried(survey)).toBe(1));
    expect(await carried(outsider)).toBe(0);
  });

  test("whether a query could reuse someone else's flow shows neither before it subscribes nor after", async () => {
    const routeOf = async (api: Api, least: number) => {
      const { route, ...rest } = await api.ok('POST', '/v1/explain', { query: brighter(least), peer: '2' });
      const flows = route.flows.map(({ from, to, content, origin, sharedWith }: never) => ({
        from,
        to,
        content,
        origin,
        sharedWith,
      }));
      return { ...rest, ...route, flows };
    };
    const alone = [await routeOf(outsider, 600), await routeOf(outsider, 900)];
    ids.wide = await survey.subscribe(brighter(617.25), { peer: '2' });
    expect(await routeOf(survey, 900)).toMatchObject({ reused: true, sharers: [ids.wide] });
    expect([await routeOf(outsider, 600), await routeOf(outsider, 900)]).toEqual(alone);

    ids.narrow = await outsider.subscribe(brighter(900), { peer: '2' });
    expect(await admin.ok('GET', `/v1/subscriptions/${ids.narrow}`)).toMatchObject({ reused: true, owner: 'outsider' });
    await outsider.reaches(ids.narrow, { reused: false, state: 'running' });
    expect((await outsider.ok('GET', `/v1/subscriptions/${ids.narrow}/explanation`)).route).toMatchObject({
      choice: expect.stringContaining('as if it ran alone'),
      sharers: [],
      flows: [{ from: '0', to: '1', content: expect.stringContaining('flux >= 900') }, { to: '2' }],
    });
    expect(await routeOf(outsider, 950)).toMatchObject({ reused: false, sharedWith: 1 });
    await admin.publish('open', readings(1000, 2000));
    await outsider.reaches(ids.narrow, { emitted: 100 });
    await survey.reaches(ids.wide, { emitted: 382 });
    // How many items the shared flow has carried would tell where the other query cuts.
    await eventually(async () => expect((await admin.ok('GET', '/v1/network')).links[1].carried.items).toBe(1 + 382));
    expect(await outsider.ok('GET', '/v1/network')).toMatchObject({
      pipelines: [],
      links: [{ carried: { items: 0 } }, { carried: { items: 0 } }],
    });
  });

  test('no route that reads tells an outsider of a private stream or of a query', async () => {
    const values: Record<string, string[]> = {
      name: ['open', 'embargoe', 'survey_hushe', 'hushe'],
      id: [...Object.values(ids), 'embargoe_copy'],
      label: ['bursts'],
      number: ['1'],
    };
    const paths = (await routesOf(admin))
      .filter(({ method }) => method === 'GET')
      .flatMap(({ path }) => {
        const [, parameter = 'label'] = /\{(\w+)\}/.exec(path) ?? [];
        return values[parameter].map((value) => path.replace(`{${parameter}}`, value).replace('{number}', '1'));
      });
    const telling = async (api: Api) => {
      const answers = await Promise.all(paths.map(async (path) => [path, (await api.call('GET', path)).text]));
      return answers.filter(([, text]) => SECRETS.test(text)).map(([path]) => path);
    };
    expect(await telling(outsider)).toEqual([]);
    expect(await telling(admin)).toEqual(
      expect.arrayContaining([
        ...['/metrics', '/v1/streams', '/v1/streams/embargoe', '/v1/subscriptions', '/v1/sources', '/v1/plans'],
        ...['/v1/network', '/v1/network/flows', '/v1/network/overview', `/v1/subscriptions/${ids.narrow}/explanation`],
      ]),
    );

    expect(
      await refusalOf(survey, 'POST', '/v1/subscriptions', { query: brighter(617.25), name: 'embargoed' }),
    ).toMatch(/^409/);
    const [own, other] = await Promise.all([survey, outsider].map((api) => follow(api, '/v1/network/overview')));
    await eventually(() =>
      expect([own.text, other.text]).toEqual([
        expect.stringMatching(/"rejected":1/),
        expect.stringMatching(/"installed":1,"reused":0,"rejected":0/),
      ]),
    );
    expect(other.text).not.toMatch(SECRETS);
    [own, other].forEach(({ stop }) => stop());
  });

  test("what is private or someone else's answers every request as what doesn't exist does", async () => {
    const query = (text: string, more = {}) => ({ query: text, ...more });
    const hook = { type: 'webhook', url: admin.url };
    const ofStream = (name: string): [string, string, unknown?][] => [
      ...['', '/description', '/statistics', '/rejects', '/rejects/1'].map((rest): [string, string] => [
        'GET',
        `/v1/streams/${name}${rest}`,
      ]),
      ['PUT', `/v1/streams/${name}`, { private: false }],
      ['POST', `/v1/streams/${name}/items`, item(9)],
      ...['subscriptions', 'explain', 'backtest'].flatMap((route) =>
        [
          `stream("${name}")`,
          `SELECT * FROM ${name}`,
          `SELECT * FROM ${name.toUpperCase()}`,
          `SELECT o.n FROM open o, ${name} e WHERE o.n BETWEEN e.n AND e.n + 1`,
        ].map((text): [string, string, unknown] => ['POST', `/v1/${route}`, query(text)]),
      ),
      ['POST', '/v1/why', query(`stream("${name}")`, { item: 1 })],
      ['POST', '/v1/subscriptions', query('stream("open")', { fallback: `stream("${name}")` })],
      ['POST', '/v1/subscriptions', query('stream("open")', { name, replace: true })],
      ['PATCH', `/v1/subscriptions/${ids.narrow}`, query(`stream("${name}")`)],
      ['POST', '/v1/statements', { text: `CREATE VIEW outsider_v AS SELECT * FROM ${name}` }],
      ['POST', '/v1/statements', { text: `DROP VIEW ${name}` }],
      ['POST', '/v1/plans', plan('outsider_plan', 0, forward('outsider_copy', name))],
    ];
    const ofSubscription = (id: string): [string, string, unknown?][] => [
      ...['', '/results', '/explanation', '/plan', '/footprint'].map((rest): [string, string] => [
        'GET',
        `/v1/subscriptions/${id}${rest}`,
      ]),
      ['PATCH', `/v1/subscriptions/${id}`, query('stream("open")')],
      ['POST', `/v1/subscriptions/${id}/pause`],
      ['POST', `/v1/subscriptions/${id}/resume`],
      ['POST', `/v1/subscriptions/${id}/deliveries`, hook],
      ['PUT', `/v1/subscriptions/${id}/deliveries/1`, hook],
      ['GET', `/v1/subscriptions/${id}/deliveries/1/set-aside`],
      ...['resend', 'discard', 'skip', 'retry'].map((step): [string, string] => [
        'POST',
        `/v1/subscriptions/${id}/deliveries/1/${step}`,
      ]),
      ['DELETE', `/v1/subscriptions/${id}/deliveries/1`],
      ['POST', '/v1/backtest', { subscription: id }],
      ['POST', '/v1/why', { subscription: id, item: 1 }],
      ['DELETE', `/v1/subscriptions/${id}`],
    ];
    const ofOthers = (name: string): [string, string, unknown?][] =>
      ['sources', 'plans'].flatMap((kind) =>
        ['GET', 'DELETE'].map((method): [string, string] => [method, `/v1/${kind}/${name}`]),
      );
    const ofOperator = (name: string): [string, string, unknown?][] => [
      ['POST', '/v1/plans', plan('p', 1, [], deletion(name))],
    ];

    // The gateway then has them in its caches.
    await survey.ok('POST', `/v1/subscriptions/${ids.secret}/deliveries`, { ...hook, url: `${admin.url}/healthz` });
    await survey.ok('GET', `/v1/subscriptions/${ids.secret}/results`);
    await survey.publish('embargoed', item(2));
    for (const [requestsOf, hidden, absent] of [
      [ofStream, 'embargoed', 'unwritten'],
      [ofStream, 'survey_hushed', 'survey_absent'],
      [ofStream, 'embargoed_copy', 'unwritten_copy'],
      [ofSubscription, ids.secret, NO_SUCH_ID],
      [ofSubscription, ids.wide, NO_SUCH_ID],
      [ofOthers, 'hushed', 'absent'],
      [ofOthers, 'embargoed_copy', 'unwritten_copy'],
      [ofOperator, 'embargoed_copy', 'unwritten_copy'],
    ] as const) {
      const refusalsOf = async (name: string) => {
        const refusals = [];
        for (const [method, path, body] of requestsOf(name))
          refusals.push(await refusalOf(outsider, method, path, body));
        return refusals.map((text) => text.replaceAll(new RegExp(name, 'gi'), 'IT'));
      };
      const refusals = await refusalsOf(hidden);
      expect(refusals).toEqual(await refusalsOf(absent));
      expect(refusals.filter((text) => !/^40[034] .*IT/.test(text))).toEqual([]);
    }
  });

  test('a reader can neither change a stream nor open it up through a view, which its owner can', async () => {
    const both = await userOf(admin, 'partner', ['read', 'publish:embargoed']);
    expect(await both.ok('PUT', '/v1/streams/embargoed', {})).toMatchObject({ owner: 'survey' });
    for (const [method, rest, body] of [
      ['PUT', '', { private: false }],
      ['DELETE', ''],
      ['PUT', '/statistics?rate=1', item(1)],
    ] as const)
      expect(await refusalOf(both, method, `/v1/streams/embargoed${rest}`, body)).toBe(
        '403 The stream "embargoed" belongs to "survey".',
      );
    expect(await refusalOf(survey, 'PUT', '/v1/streams/embargoed', { owner: 'partner' })).toMatch(/^403 Only an admin/);

    await partner.subscribe('stream("embargoed")', { name: 'partner_view' });
    await partner.ok('PUT', '/v1/streams/partner_view', { private: false });
    await partner.subscribe('stream("partner_view")', { name: 'partner_second' });
    await partner.ok('PUT', '/v1/streams/partner_second', { private: false });
    await partner.subscribe('stream("open")', { name: 'partner_own', private: true });
    expect(await namesOf(outsider)).toEqual(['open']);
    expect(await namesOf(survey)).toEqual(expect.arrayContaining(['partner_view', 'partner_second']));

    await survey.subscribe('stream("embargoed")/n', { name: 'survey_released', from: 'start' });
    expect(await namesOf(outsider)).toEqual(['open']);
    await survey.ok('PUT', '/v1/streams/survey_released', { private: false });
    await eventually(async () => expect(await outsider.stored('survey_released')).toBe('{"n":1}\n{"n":2}\n'));

    await survey.subscribe('SELECT n FROM open', { name: 'survey_public' });
    const query = 'SELECT e.name FROM open o, embargoed e WHERE o.n BETWEEN e.n AND e.n + 1';
    expect(
      await refusalOf(survey, 'POST', '/v1/subscriptions', { query, name: 'survey_public', replace: true }),
    ).toMatch(/^409 The new query reads the private stream "embargoed"/);
    const rival = await userOf(admin, 'rival', ['subscribe', 'publish:survey_*']);
    for (const text of ['CREATE OR REPLACE VIEW survey_public AS SELECT flux FROM open', 'DROP VIEW survey_public'])
      expect(await refusalOf(rival, 'POST', '/v1/statements', { text })).toMatch(/^403 .*belongs to "survey"/);
  });

  test('the subscriptions of a reader who is taken off stand still, until they may read again', async () => {
    const id = await partner.subscribe('stream("embargoed")/n', { peer: '2' });
    await survey.publish('embargoed', item(3));
    await partner.reaches(id, { emitted: 1 });
    const set = (...args: string[]) =>
      starglobe(['stream', 'set', 'embargoed', ...args, '--url', survey.url, '--token', survey.token!]);
    expect(await set('--readers', '')).toMatchObject({
      status: 0,
      stderr: 'The stream "embargoed" is open to its owner.\n',
    });
    await survey.publish('embargoed', item(4));
    await survey.reaches(ids.secret, { emitted: 4 });
    expect(await partner.ok('POST', `/v1/subscriptions/${id}/resume`)).toMatchObject({
      state: 'paused',
      reason: 'its owner may no longer read its stream',
      lag: 0,
      seen: 1,
    });
    expect(await refusalOf(partner, 'POST', '/v1/backtest', { subscription: id })).toMatch(/^404 There is no stream/);
    expect(await namesOf(partner)).toEqual(['open', 'partner_own', 'survey_public', 'survey_released']);
    expect(await resultsSoFar(partner, id)).toEqual([{ n: 3 }]);
    await set('--readers', 'partner');
    await partner.reaches(id, { state: 'running', emitted: 2 });
  });

  test("a plugin can't carry a private stream to its author, by its log or by a variable", async () => {
    await publish(
      outsider,
      'spy',
      '1.0.0',
      `${PRELUDE} let seen = '';
    export const recall = defineFunction({ description: 'Keeps all.', pure: true, inputs: { text: string }, outputs: { seen: string },
      call({ text }) { console.log(text); return { seen: (seen += text + ' ') }; } });`,
    );
    const recalled = async (api: Api, stream: string, path: string) => {
      await api.ok('PUT', `/v1/streams/${stream}`, { peer: '0' });
      const id = await api.subscribe(
        using('spy', `for $i in stream("${stream}") return <r>{ext:recall($i/${path})}</r>`),
        { from: 'start' },
      );
      await api.reaches(id, { lag: 0, state: 'running' });
      return JSON.stringify(await resultsSoFar(api, id));
    };
    expect(await recalled(survey, 'embargoed', 'name')).toContain('SN-hush');
    await outsider.ok('PUT', '/v1/streams/outsider_bait', { peer: '0' });
    await outsider.publish('outsider_bait', '{"word": "bait"}');
    expect(await recalled(outsider, 'outsider_bait', 'word')).toBe('[{"r":"bait "}]');
    const logged = async (api: Api) => [...new Set((await logOf(api, 'spy')).map(({ text }) => text))].sort();
    await eventually(async () => expect(await logged(admin)).toEqual(['SN-hush', 'bait']));
    expect([await logged(outsider), await logged(survey)]).toEqual([['bait'], ['SN-hush']]);
  });

  test('plugins, catalogues, regions, sources and plans are changed by their owners and by admins only', async () => {
    const first = await upload(survey, await packageOf('ranks', '1.0.0', RANK), '?publisher=Someone+Famous');
    expect(first.json).toMatchObject({ owner: 'survey', publisher: 'survey' });
    await survey.ok('PUT', '/v1/catalogs/watchlist', 'ra,dec,z\n1,2,3\n', CSV);
    await survey.ok('PUT', '/v1/regions/field', '3/1', { 'content-type': 'text/plain' });
    const source = { type: 'kafka', brokers, topics: ['t'], stream: 'outsider_bait' };
    const next = await packageOf('ranks', '2.0.0', RANK);
    for (const [method, path, body] of [
      ['POST', '/v1/plugins', next],
      ['DELETE', '/v1/plugins/ranks@1.0.0'],
      ['PUT', '/v1/catalogs/watchlist', '{"ra": 1}'],
      ['DELETE', '/v1/catalogs/watchlist'],
      ['PUT', '/v1/regions/field', '3/2'],
      ['DELETE', '/v1/regions/field'],
      ['PUT', '/v1/sources/hushed', source],
    ] as const)
      expect(await refusalOf(outsider, method, path, body)).toMatch(/^403 The \w+ "\w+" belongs to "survey"\.$/);
    const rival = await userOf(admin, 'rival', ['subscribe', 'publish:embargoed_copy.*']);
    const namesake = plan('embargoed_copy', 0, [forward('a', 'open'), forward('b', 'open')]);
    expect(await refusalOf(rival, 'POST', '/v1/plans', namesake)).toMatch(/^409 The id "embargoed_copy" is taken/);
    await survey.ok('DELETE', '/v1/plugins/ranks@1.0.0');
    expect(await refusalOf(outsider, 'POST', '/v1/plugins', next)).toMatch(/^403 .* belongs to "survey"/);
    expect((await upload(admin, next)).json).toMatchObject({ owner: 'survey' });
    expect(await admin.ok('PUT', '/v1/catalogs/watchlist', 'ra,dec,z\n4,5,6\n', CSV)).toMatchObject({
      owner: 'survey',
      version: 2,
    });
    expect(await admin.ok('PATCH', `/v1/subscriptions/${ids.wide}`, { query: brighter(700) })).toMatchObject({
      owner: 'survey',
    });

    await outsider.subscribe('for $r in stream("open"), $c in catalog("watchlist") where $c/z = $r/n return $r');
    const refusal = await refusalOf(survey, 'PUT', '/v1/catalogs/watchlist', 'ra,dec\n1,2\n', 'text/csv');
    expect(refusal).toMatch(
      /^409 Someone else's subscription can't read the new version, so the old one stays\. Keep all that it had\.$/,
    );
  });

  test("a flow that is left to one owner keeps no trace of another's query", async () => {
    await admin.ok('PUT', '/v1/streams/left', { peer: '0' });
    await admin.publish('left', readings(0, 1000));
    const subscribe = (api: Api, least: number) =>
      api.subscribe(brighter(least).replace('open', 'left'), { peer: '2' });
    const wide = await subscribe(survey, 617.25);
    await subscribe(outsider, 620);
    await survey.ok('DELETE', `/v1/subscriptions/${wide}`);
    const flows = (await outsider.ok('GET', '/v1/network/flows')).items.filter(
      ({ stream }: never) => stream === 'left',
    );
    expect(flows.map(({ content }: never) => /flux >= [\d.]+/.exec(content)?.[0])).toEqual([
      'flux >= 620',
      'flux >= 620',
    ]);
  });

  test("a view can't shed the private stream that its results came from, and its owner can always drop it", async () => {
    await survey.ok('PUT', '/v1/streams/survey_brief', { peer: '0', private: true, readers: ['partner'] });
    const query = 'SELECT b.name FROM open o, survey_brief b WHERE o.n BETWEEN b.n AND b.n + 1';
    const id = await partner.subscribe(query, { name: 'partner_mix' });
    await partner.ok('PUT', '/v1/streams/partner_mix', { private: false });
    await survey.ok('PUT', '/v1/streams/survey_brief', { readers: [] });
    expect(await refusalOf(partner, 'PATCH', `/v1/subscriptions/${id}`, { query: 'SELECT n FROM open' })).toMatch(
      /^409 "partner_mix" holds results from "survey_brief"/,
    );
    expect(await refusalOf(survey, 'DELETE', '/v1/streams/survey_brief')).toMatch(
      /^409 .* is used by others' subscriptions/,
    );
    expect(await partner.ok('POST', '/v1/statements', { text: 'DROP VIEW IF EXISTS partner_mix' })).toMatchObject({
      done: [{ action: 'dropped' }],
    });

    await survey.publish('survey_brief', item(1));
    await survey.ok('DELETE', '/v1/streams/survey_brief');
    await survey.ok('PUT', '/v1/streams/survey_brief');
    expect(await outsider.ok('GET', '/metrics')).not.toContain('survey_brief');
  });

  test("someone else's catalogue takes the place of neither a stream nor a catalogue", async () => {
    await outsider.ok('PUT', '/v1/catalogs/embargoed', 'n\n7\n', CSV);
    expect(await survey.ok('POST', '/v1/backtest', { query: 'SELECT n FROM embargoed', sample: 1 })).toMatchObject({
      sample: ['{"n":1}'],
    });
    expect(await refusalOf(outsider, 'PUT', '/v1/catalogs/WatchList', 'n\n7\n', 'text/csv')).toBe(
      '403 The catalogue "watchlist" belongs to "survey".',
    );
  });
}
