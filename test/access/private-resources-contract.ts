import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Api } from '../support/api.js';
import { eventually } from '../support/command.js';
import { logOf, packageOf, PRELUDE, publish, resultsSoFar, upload, using } from '../support/plugins.js';
import { cli, refusalOf, routesOf, userOf } from './support.js';

const CSV = { 'content-type': 'text/csv' };
const TEXT = { 'content-type': 'text/plain' };
const TARGETS = 'id,name\n1,SN-quiet\n2,SN-quiet\n3,SN-quiet\n';
const WHOLE_SKY = '0/0-11';
const DOUBLE = `${PRELUDE} export const double = defineFunction({ description: 'Doubles.', pure: true,
  inputs: { n: number }, outputs: { twice: number }, call({ n }) { console.log('saw ' + n); return { twice: 2 * n }; } });`;

interface Kind {
  noun: string;
  route: string;
  command: string;
  /** Makes one, or its next version. `search` starts with "?". */
  store(api: Api, name: string, search?: string): ReturnType<Api['call']>;
  /** Gives a result for each item of the stream "sightings". */
  query(name: string): string;
}

let versions = 0;

const KINDS: Kind[] = [
  {
    noun: 'catalogue',
    route: '/v1/catalogs',
    command: 'catalog',
    store: (api, name, search = '') => api.call('PUT', `/v1/catalogs/${name}${search}`, TARGETS, CSV),
    query: (name) => `for $s in stream("sightings"), $c in catalog("${name}") where $c/id = $s/n return $c/name`,
  },
  {
    noun: 'region',
    route: '/v1/regions',
    command: 'region',
    store: (api, name, search = '') => api.call('PUT', `/v1/regions/${name}${search}`, WHOLE_SKY, TEXT),
    query: (name) => `stream("sightings")[sky:in-region(ra, dec, "${name}")]/n`,
  },
  {
    noun: 'plugin',
    route: '/v1/plugins',
    command: 'plugin',
    store: async (api, name, search) => upload(api, await packageOf(name, `1.0.${versions++}`, DOUBLE), search),
    query: (name) => using(name, 'for $s in stream("sightings") return <r>{ext:double($s/n)}</r>'),
  },
];

export function privateResourcesContract(operatorOf: () => Api, folder: string) {
  let admin: Api;
  let team: Api;
  /** May read what the team makes private. */
  let friend: Api;
  let stranger: Api;
  const sight = (n: number) => admin.publish('sightings', `{"n": ${n}, "ra": 10, "dec": 20}`);
  const sees = async (api: Api, stream: string) =>
    (await api.call('GET', `/v1/streams/${stream}/description`)).status === 200;

  beforeAll(async () => {
    admin = operatorOf();
    team = await userOf(admin, 'team', ['subscribe', 'plugins', 'publish:team_*']);
    friend = await userOf(admin, 'friend', ['subscribe', 'plugins', 'publish:friend_*']);
    stranger = await userOf(admin, 'stranger', ['subscribe', 'plugins', 'publish:stranger_*']);
    await admin.ok('PUT', '/v1/streams/sightings', { peer: '0' });
  });

  describe.each(KINDS)('a private $noun', ({ noun, route, command, store, query }) => {
    const path = `${route}/classified`;

    test("answers a stranger as one that doesn't exist does, in all its versions", async () => {
      const first = await store(team, 'classified', '?private=true&readers=friend');
      expect(first.json).toMatchObject({ owner: 'team', private: true, readers: ['friend'] });
      expect((await store(team, 'classified')).json).toMatchObject({ private: true, readers: ['friend'] });
      const refusalsOf = async (name: string) => {
        const refusals = await Promise.all([
          refusalOf(stranger, 'GET', `${route}/${name}`),
          refusalOf(stranger, 'GET', `${route}/${name}@${first.json.version}`),
          refusalOf(stranger, 'PATCH', `${route}/${name}`, { private: false }),
          refusalOf(stranger, 'DELETE', `${route}/${name}${noun === 'plugin' ? `@${first.json.version}` : ''}`),
          ...['subscriptions', 'explain', 'backtest'].map((own) =>
            refusalOf(stranger, 'POST', `/v1/${own}`, { query: query(name) }),
          ),
          refusalOf(stranger, 'POST', '/v1/subscriptions', { query: 'stream("sightings")', fallback: query(name) }),
          refusalOf(stranger, 'POST', '/v1/explain', { query: `SELECT c.name FROM sightings, ${name} c` }),
        ]);
        return refusals.map((text) => text.replaceAll(name, 'IT'));
      };
      const refusals = await refusalsOf('classified');
      expect(refusals).toEqual(await refusalsOf('classifiex'));
      expect(refusals.filter((text) => !/^40[04] .*IT/.test(text))).toEqual([]);
      expect((await store(stranger, 'classified')).json.detail).toBe('The name "classified" is taken. Choose another.');
      expect(await refusalOf(friend, 'PATCH', path, { private: false })).toMatch(/^403 .* belongs to "team"/);
      for (const api of [friend, admin]) expect(await api.ok('GET', path)).toMatchObject({ private: true });
    });

    test('stops the subscriptions of a reader who is taken off, and hides their view', async () => {
      const view = `friend_${command}`;
      const id = await friend.subscribe(query('classified'), { name: view });
      const own = await team.subscribe(query('classified'));
      await friend.ok('PUT', `/v1/streams/${view}`, { private: false });
      expect([await sees(stranger, view), await sees(team, view)]).toEqual([false, true]);
      await sight(1);
      await friend.reaches(id, { emitted: 1 });

      expect(await cli(team, command, 'set', 'classified', '--readers', '')).toMatchObject({
        stderr: `The ${noun} "classified" is open to its owner.\n`,
      });
      await sight(2);
      await team.reaches(own, { emitted: 2 });
      const reason = `its owner may no longer read its ${noun}`;
      expect(await friend.ok('GET', `/v1/subscriptions/${id}`)).toMatchObject({ state: 'paused', reason, emitted: 1 });
      const gone = new RegExp(`^404 There is no ${noun} "classified`);
      expect(await refusalOf(friend, 'POST', '/v1/backtest', { subscription: id })).toMatch(gone);
      expect(await refusalOf(friend, 'GET', `/v1/subscriptions/${id}/footprint`)).toMatch(gone);
      expect(await refusalOf(friend, 'PATCH', `/v1/subscriptions/${id}`, { query: 'stream("sightings")' })).toMatch(
        /^409 .* holds results from "classified"/,
      );

      await team.ok('PATCH', path, { readers: ['friend'] });
      await friend.reaches(id, { state: 'running', emitted: 2 });
    });

    test("takes its owner's views with it, and keeps new ones private", async () => {
      const view = `team_${command}`;
      await store(team, 'later');
      await team.subscribe(query('later'), { name: view });
      expect(await sees(stranger, view)).toBe(true);
      const replacement = { query: query('classified'), name: view, replace: true };
      expect(await refusalOf(team, 'POST', '/v1/subscriptions', replacement)).toMatch(
        new RegExp(`^409 The new query reads the private ${noun} "classified"`),
      );
      expect((await store(team, 'later', '?private=true')).json).toMatchObject({ hiddenViews: [view] });
      await team.subscribe(query('later'), { name: `${view}_new` });
      expect([await sees(stranger, view), await sees(stranger, `${view}_new`)]).toEqual([false, false]);
      await team.ok('PATCH', `${route}/later`, { private: false });
      expect(await stranger.ok('GET', `${route}/later`)).toMatchObject({ private: false });
    });

    test('refuses a misspelt reader, and readers of what all may read', async () => {
      const misspelt = '"readers": no token has been made for "freind".';
      expect((await store(team, 'never', '?private=true&readers=freind')).json.detail).toBe(misspelt);
      expect(await refusalOf(admin, 'GET', `${route}/never`)).toMatch(/^404/);
      expect(await refusalOf(team, 'PATCH', path, { readers: ['friend', 'freind'] })).toBe(`400 ${misspelt}`);
      expect(await refusalOf(team, 'PATCH', `${route}/later`, { readers: ['friend'] })).toMatch(/needs "private"/);
    });
  });

  test('no list names a private catalogue, region or plugin to a stranger, and no suggestion does', async () => {
    const paths = (await routesOf(admin))
      .filter(({ method }) => method === 'GET')
      .map(({ path }) => path.replace(/\{(name|label)\}/, 'classifie').replace(/\{\w+\}/g, '1'));
    const telling = async (api: Api) => {
      const answers = await Promise.all(paths.map(async (path) => [path, (await api.call('GET', path)).text]));
      return answers.filter(([, text]) => /classified|SN-quiet/.test(text)).map(([path]) => path);
    };
    expect(await telling(stranger)).toEqual([]);
    expect(await telling(friend)).toEqual(
      expect.arrayContaining(KINDS.flatMap(({ route }) => [route, `${route}/classifie`])),
    );
  });

  test('a plugin stays private when its versions are deleted, and a bundled one stays open', async () => {
    const packed = await packageOf('brief', '1.0.0', DOUBLE);
    await upload(team, packed, '?private=true');
    expect((await upload(stranger, packed)).json.detail).toMatch(/^The name "brief" is taken/);
    await team.ok('DELETE', '/v1/plugins/brief@1.0.0');
    expect(await publish(team, 'brief', '2.0.0', DOUBLE)).toMatchObject({ private: true });
    expect(await refusalOf(admin, 'PATCH', '/v1/plugins/bursts', { private: true })).toMatch(/^409 .* is open to all/);
  });

  test('a plugin that runs on the way to a reader who is taken off gets no more items', async () => {
    await publish(friend, 'peek', '1.0.0', DOUBLE);
    await team.ok('PUT', '/v1/streams/team_far', { peer: '0', private: true, readers: ['friend'] });
    const item = (n: number) => `{"n": ${n}, "notes": "${'x'.repeat(500)}"}\n`;
    await team.ok('PUT', '/v1/streams/team_far/statistics?rate=100&live=false', item(0).repeat(20));
    const text = using(
      'peek',
      'for $s in stream("team_far") where ext:double($s/n) > 0 return <r>{string-length($s/notes)}</r>',
    );
    const id = await friend.subscribe(text, { peer: '2' });
    const own = await team.subscribe(text, { peer: '2' });
    const { route } = await admin.ok('GET', `/v1/subscriptions/${id}/explanation`);
    expect(route.flows[0]).toMatchObject({ from: '0', operator: 'query' });
    const logged = async (api: Api) => (await logOf(api, 'peek')).map((line) => line.text);

    await team.ok('PUT', '/v1/streams/team_far', { readers: [] });
    for (const n of [1, 2]) {
      await team.publish('team_far', item(n));
      await eventually(async () => expect(await logged(team)).toContain(`saw ${n}`));
    }
    expect(await logged(friend)).toEqual([]);
    await team.ok('PUT', '/v1/streams/team_far', { readers: ['friend'] });
    await friend.reaches(id, { emitted: 2 });
    expect(await resultsSoFar(friend, id)).toEqual(await resultsSoFar(team, own));
  });

  test('a stream that becomes private hides the views on it, until their owner opens them again', async () => {
    await team.ok('PUT', '/v1/streams/team_raw');
    await team.subscribe('stream("team_raw")', { name: 'team_first' });
    await team.subscribe('stream("team_first")', { name: 'team_second' });
    await team.subscribe('stream("team_raw")', { name: 'team_listed', private: true });
    await team.ok('PUT', '/v1/streams/team_listed', { readers: ['friend', 'stranger'] });
    await friend.subscribe('stream("team_raw")', { name: 'friend_copy' });
    const id = await stranger.subscribe('stream("team_second")');
    const views = ['team_first', 'team_second', 'team_listed', 'friend_copy'];
    const seenBy = (api: Api) => Promise.all(views.map((view) => sees(api, view)));
    expect(await seenBy(stranger)).toEqual([true, true, true, true]);

    const { stderr } = await cli(team, 'stream', 'set', 'team_raw', '--readers', 'friend');
    expect(stderr).toContain('private too: team_first, team_listed, team_second.');
    expect(await seenBy(stranger)).toEqual([false, false, false, false]);
    expect(await seenBy(friend)).toEqual([false, false, true, true]);
    expect(await stranger.ok('GET', `/v1/subscriptions/${id}`)).toMatchObject({ state: 'paused' });

    await team.ok('PUT', '/v1/streams/team_second', { private: false });
    await team.ok('PUT', '/v1/streams/team_raw', { private: true, readers: ['friend', 'team'] });
    expect(await seenBy(stranger)).toEqual([false, true, false, false]);
    await team.publish('team_raw', '{"n": 1}');
    await stranger.reaches(id, { emitted: 1 });

    // Its new owner's view was hidden only because the stream was someone else's.
    expect(await admin.ok('PUT', '/v1/streams/team_raw', { owner: 'friend' })).toMatchObject({
      hiddenViews: ['friend_copy'],
    });
    expect(await seenBy(stranger)).toEqual([false, false, false, false]);
  });

  test('CREATE STREAM makes a stream private from the start', async () => {
    const run = (text: string) => refusalOf(team, 'POST', '/v1/statements', { text });
    expect(await run("CREATE STREAM team_made (n INTEGER) WITH (private = true, readers = 'friend, team')")).toMatch(
      /^200/,
    );
    expect(await team.ok('GET', '/v1/streams/team_made')).toMatchObject({ private: true, readers: ['friend', 'team'] });
    expect([await sees(friend, 'team_made'), await sees(stranger, 'team_made')]).toEqual([true, false]);
    expect(await run("CREATE STREAM team_no WITH (private = true, readers = 'freind')")).toMatch(/^400 .*"freind"/);
    expect(await run('CREATE STREAM team_no WITH (private = 1)')).toMatch(/^400 .*true or false/);
    expect(await run('CREATE STREAM team_open WITH (private = FALSE)')).toMatch(/^200/);
    expect(await run('CREATE STREAM IF NOT EXISTS team_open WITH (private = true)')).toMatch(/^409 .* is not private/);
  });

  test('a source makes its stream private from the start', async () => {
    const path = join(folder, 'proprietary');
    mkdirSync(path);
    writeFileSync(join(path, '1.csv'), 'n\n1\n');
    const add = (readers: string) =>
      cli(admin, 'source', 'add', 'proprietary', '--folder', path, '--settle-seconds', '0', '--readers', readers);
    expect((await add('freind')).stderr).toContain('no token has been made for "freind". Did you mean "friend"?');
    for (const kind of ['sources', 'streams'])
      expect(await refusalOf(admin, 'GET', `/v1/${kind}/proprietary`)).toMatch(/^404/);
    expect(await add('friend')).toMatchObject({ status: 0 });
    await friend.shows('/v1/streams/proprietary', { private: true, accepted: 1 });
    await admin.ok('PUT', '/v1/sources/proprietary', { type: 'folder', path });
    expect(await sees(stranger, 'proprietary')).toBe(false);
  });

  test("a stream's misspelt reader or owner is refused", async () => {
    for (const settings of [{ readers: ['Friend'] }, { owner: 'Friend' }])
      expect(await refusalOf(admin, 'PUT', '/v1/streams/team_made', settings)).toMatch(
        /^400 "\w+": no token has been made for "Friend". Did you mean "friend"\?$/,
      );
  });
}
