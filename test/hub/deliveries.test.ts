import { Webhook } from 'standardwebhooks';
import { serve, type Api } from '../support/api.js';
import { eventually, scratchFolder, starglobe, type Command } from '../support/command.js';
import { ndjsonOf, range, readings } from '../support/feed.js';
import { mailbox, receiver, type Call } from '../support/receivers.js';
import { Hazard } from './failures-contract.js';

const data = scratchFolder();
let box: Awaited<ReturnType<typeof mailbox>>;
let api: Api;
let command: Command;
let streams = 0;

async function start() {
  const mail = {
    STARGLOBE_SMTP: box.url,
    STARGLOBE_MAIL_FROM: 'hub@example.org',
    STARGLOBE_ALLOW_MAIL: 'example.org',
    STARGLOBE_LOG_LEVEL: 'debug',
  };
  ({ api, command } = await serve(data, ['--allow-target', '127.0.0.1'], mail));
}

/** A new stream, and a subscription to it. */
async function delivering(deliver: object[], query = 'stream("$")') {
  const stream = `s${++streams}`;
  await api.ok('PUT', `/v1/streams/${stream}`);
  const { id, deliveries } = await api.ok('POST', '/v1/subscriptions', {
    query: query.replace('"$"', `"${stream}"`),
    deliver,
  });
  return { id, stream, deliveries, path: `/v1/subscriptions/${id}` };
}

const numbers = (calls: Call[]) => calls.map(({ body }) => JSON.parse(body).n);
const keys = (calls: Call[]) => calls.map(({ headers }) => headers['idempotency-key']);
const mailsTo = (address: string, count: number) =>
  eventually(() => {
    const mails = box.mails.filter(({ recipients }) => recipients.includes(address));
    expect(mails).toHaveLength(count);
    return mails;
  });

beforeAll(async () => {
  box = await mailbox('hub', 'mail-word');
  await start();
});

test.concurrent(
  "a sending goes on while the same owner's other deliveries are added, changed and removed",
  async () => {
    let answer!: (status: [number]) => void;
    const slow = await receiver(() => new Promise((resolve) => (answer = resolve)));
    const busy = await delivering([{ type: 'webhook', url: slow.url }]);
    const failing = await receiver(() => [410]);
    const good = await receiver();
    const other = await delivering([{ type: 'webhook', url: failing.url }]);
    await api.publish(other.stream, readings(0, 1));
    await api.reaches(other.id, { deliveries: [{ stopped: true }] });
    await api.publish(busy.stream, readings(0, 1));
    await slow.gets(1);

    await Promise.all([
      api.ok('PUT', `${other.path}/deliveries/1`, { type: 'webhook', url: good.url }),
      api.ok('POST', `${other.path}/deliveries?after=0`, { type: 'webhook', url: good.url }),
    ]);
    await good.gets(2);
    await api.ok('POST', `${other.path}/pause`);
    await api.ok('DELETE', other.path);
    answer([204]);
    await api.reaches(busy.id, { deliveries: [{ state: 'running', delivered: 1 }] });
    expect(slow.calls).toHaveLength(1);
  },
);

test.concurrent('a failure webhook that is gone is called once, and one that is down again', async () => {
  const gone = await receiver(() => [410]);
  const down = await receiver(() => [503]);
  const id = await new Hazard(api, 'gone').fail({}, { failureWebhook: gone.url });
  await new Hazard(api, 'down').fail({}, { failureWebhook: down.url });
  await gone.gets(1);
  expect(new Set(keys(await down.gets(3))).size).toBe(1);
  expect(gone.calls.map(({ body }) => JSON.parse(body))).toEqual([
    { subscription: id, stream: 'gone', state: 'failed', reason: expect.any(String) },
  ]);
});

test.concurrent(
  'each result is posted in order as its bare object, signed, while other endpoints hang or fail',
  async () => {
    const good = await receiver();
    const silent = await receiver(() => undefined);
    const failing = await receiver(() => [500]);
    const hooks = [silent, failing, good].map(({ url }) => ({ type: 'webhook', url: `${url}/private-path` }));
    const { id, stream, deliveries, path } = await delivering(hooks);
    await api.publish(stream, `${readings(0, 30)}{"n": 170587115523932323}\n`);
    await api.ok('POST', `/v1/streams/${stream}/end`);
    const calls = await good.gets(31);
    expect(calls.map(({ body }) => `${body}\n`).join('')).toBe(await api.results(id));
    expect(calls[30].body).toBe('{"n":170587115523932323}');
    expect(new Set(keys(calls)).size).toBe(31);
    for (const { body, headers } of calls) new Webhook(deliveries[2].secret).verify(body, headers as never);
    expect(() => new Webhook(deliveries[1].secret).verify(calls[0].body, calls[0].headers as never)).toThrow();
    const shown = await api.reaches(id, {
      deliveries: [
        { delivered: 0, pending: 31 },
        { state: 'stalled', reason: 'the webhook answered 500', pending: 31 },
        { state: 'ended', delivered: 31, pending: 0 },
      ],
    });
    expect(new Set(keys(failing.calls)).size).toBe(1);
    for (const secret of ['private-path', 'whsec_'])
      expect(JSON.stringify(shown) + command.stderr).not.toContain(secret);
    await api.ok('DELETE', path);
  },
);

test.concurrent(
  'a redirect is not followed, and a mended address gets what has waited, under the same key and secret',
  async () => {
    const barred = await receiver(undefined, '127.0.0.2');
    const good = await receiver();
    const moved = await receiver(() => [307, { location: barred.url, 'retry-after': '3000' }]);
    const { id, stream, deliveries, path } = await delivering([{ type: 'webhook', url: moved.url }]);
    await api.publish(stream, readings(0, 3));
    await api.reaches(id, { deliveries: [{ state: 'stalled', reason: expect.stringContaining('redirect') }] });
    expect((await api.call('PUT', `${path}/deliveries/1`, { type: 'webhook', url: barred.url })).status).toBe(400);
    await api.ok('PUT', `${path}/deliveries/1`, { type: 'webhook', url: good.url });
    expect(numbers(await good.gets(3))).toEqual([0, 1, 2]);
    expect(keys(good.calls)[0]).toBe(keys(moved.calls)[0]);
    new Webhook(deliveries[0].secret).verify(good.calls[0].body, good.calls[0].headers as never);
    expect(barred.calls).toEqual([]);
  },
);

test.concurrent('a result that can never be taken is counted, and the rest go on', async () => {
  const hook = await receiver(({ body }) => [body.includes('"n":1,') ? 413 : 200]);
  const { id, stream } = await delivering(
    ['json', 'packet'].map((format) => ({ type: 'webhook', url: hook.url, format })),
    'for $r in stream("$") return <r>{$r/n}{$r/flux}</r>',
  );
  await api.publish(stream, readings(0, 3));
  await api.reaches(id, {
    deliveries: [
      { delivered: 2, refused: 1, warnings: [expect.stringContaining('413')] },
      { delivered: 0, refused: 3, warnings: [expect.stringContaining('needs a whole VOEvent')] },
    ],
  });
});

test.concurrent('a packet is posted as it was published, and XML as one element', async () => {
  const hook = await receiver();
  const { stream } = await delivering(
    ['packet', 'xml'].map((format) => ({ type: 'webhook', url: `${hook.url}/${format}`, format })),
  );
  await api.publish(stream, '{ "n":1.50,  "t": "<" }');
  const bodies = Object.fromEntries(
    (await hook.gets(2)).map(({ path, body, headers }) => [path, [headers['content-type'], body]]),
  );
  expect(bodies).toEqual({
    '/packet': ['application/json', '{ "n":1.50,  "t": "<" }'],
    '/xml': ['application/xml', expect.stringMatching(/^<(\w+)><n>1.50?<\/n><t>&lt;<\/t><\/\1>$/)],
  });
});

test.concurrent(
  "five alerts of one watchlist object give one notice, with the watchlist's name for it as plain text",
  async () => {
    const hook = await receiver();
    const url = ['--url', api.url];
    const watchlist = 'name,ra,dec\n<!channel> & @here,10,20\nRR Lyr,30,40\n';
    await api.ok('PUT', '/v1/catalogs/watched', watchlist, { 'content-type': 'text/csv' });
    await api.ok('PUT', '/v1/streams/watch');
    const query = `for $a in stream("watch"), $w in catalog("watched") where sky:distance($a/ra, $a/dec, $w/ra, $w/dec) < 0.001
    return <match>{$w/name}{$a/mag}{$a/band}</match>`;
    const delivery = ['--slack', hook.url, '--text', '*{name}* is at {mag} {{mag}}{band}', '--once', 'name'];
    const { stdout, status } = await starglobe(['subscribe', '-e', query, ...delivery, ...url]);
    expect(status).toBe(0);
    const alerts = [...range(0, 5).map((n) => ({ ra: 10, dec: 20, mag: 15 + n })), { ra: 30, dec: 40, mag: 7.5 }];
    for (const alert of alerts) await api.publish('watch', ndjsonOf([alert]));
    await api.reaches(stdout.trim(), { deliveries: [{ delivered: 2, repeats: 4, pending: 0 }] });
    expect(hook.calls.map(({ body }) => JSON.parse(body))).toEqual([
      { text: '*&lt;!channel&gt; &amp; @\u200bhere* is at 15 {mag}(none)' },
      { text: '*RR Lyr* is at 7.5 {mag}(none)' },
    ]);
    const shown = await starglobe(['subscription', 'show', stdout.trim(), ...url]);
    expect(shown.stdout).toMatch(/passed +6\n[^]*2 delivered, 0 pending, 4 repeats[^]*no value at "band"/);
  },
);

test.concurrent('a key passes again after its time, and a rate cap says what it has held back', async () => {
  const hook = await receiver();
  const chat = await receiver();
  const keyed = await receiver();
  const rate = { max: 2, seconds: 3 };
  const { id, stream } = await delivering([
    { type: 'webhook', url: hook.url, rate },
    { type: 'webhook', url: chat.url, rate, format: 'slack' },
    { type: 'webhook', url: keyed.url, once: { key: 'star', seconds: 3 } },
  ]);
  await api.publish(stream, ndjsonOf(range(0, 6).map((n) => ({ n, star: 'a' }))));
  await api.reaches(id, { deliveries: [{ heldBack: 4 }, { heldBack: 4 }, { repeats: 5 }] });
  expect((await chat.gets(3)).map(({ body }) => JSON.parse(body).text)).toEqual([
    'n: 0\nstar: a',
    'n: 1\nstar: a',
    expect.stringMatching(new RegExp(`held back 4 results, from number 3 to 6.* --id ${id} --after 2$`)),
  ]);
  await eventually(() => expect(Date.now()).toBeGreaterThan(Math.max(hook.calls[0].atMs, keyed.calls[0].atMs) + 3000));
  await api.publish(stream, ndjsonOf([{ n: 6, star: 'a' }]));
  expect(numbers(await hook.gets(3))).toEqual([0, 1, 6]);
  expect(hook.calls.map(({ headers }) => headers['starglobe-held-back'])).toEqual([
    undefined,
    undefined,
    'count=4, first=3, last=6',
  ]);
  expect(numbers(await keyed.gets(2))).toEqual([0, 6]);
});

test.concurrent(
  'deliveries pause with their subscription, go on through an edit and a replacement, and can be added later',
  async () => {
    const hook = await receiver();
    const late = await receiver();
    await api.ok('PUT', '/v1/streams/kept');
    const query = (least: number) => `stream("kept")[n >= ${least}]`;
    const id = await api.subscribe(query(0), { name: 'kept.view', deliver: [{ type: 'webhook', url: hook.url }] });
    const cli = (...words: string[]) => starglobe(['subscription', ...words, '--url', api.url]);
    await api.publish('kept', readings(0, 2));
    await api.reaches(id, { deliveries: [{ delivered: 2 }] });
    expect((await cli('pause', id)).stderr).toContain('is paused');
    expect((await cli('deliver', id, '--webhook', late.url, '--after', '1')).stderr).toMatch(/^Delivery 2 .*: whsec_/);
    await api.publish('kept', readings(2, 5));
    expect((await cli('edit', id, '-e', query(3))).status).toBe(0);
    await api.reaches(id, {
      deliveries: [
        { state: 'paused', delivered: 2 },
        { state: 'paused', pending: 1 },
      ],
    });
    expect(late.calls).toEqual([]);
    await cli('resume', id);
    expect(numbers(await late.gets(3))).toEqual([1, 3, 4]);
    await api.ok('DELETE', `/v1/subscriptions/${id}/deliveries/2`);
    const next = await api.subscribe(query(6), { name: 'kept.view', replace: true });
    await api.publish('kept', readings(5, 7));
    await api.reaches(next, { deliveries: [{ delivered: 5 }] });
    expect(numbers([...new Map(hook.calls.map((call) => [call.headers['idempotency-key'], call])).values()])).toEqual([
      0, 1, 3, 4, 6,
    ]);
    expect(late.calls).toHaveLength(3);
  },
);

test('mail goes singly or as a digest, after the server has been busy, and a value adds no header', async () => {
  box.isBusy = true;
  const { id, stream } = await delivering([
    { type: 'email', to: ['one@example.org', 'nobody@example.org'], subject: 'Found {star}', text: 'Flux {flux}' },
    { type: 'email', to: ['digest@example.org'], digestSeconds: 2, rate: { max: 2, seconds: 2 } },
  ]);
  await api.publish(
    stream,
    ndjsonOf([
      { star: 'α Cen\r\nBcc: x@example.org', flux: 1 },
      { star: 'b', flux: 2 },
      { star: 'c', flux: 3 },
    ]),
  );
  await api.reaches(id, { deliveries: [{ state: 'stalled', reason: expect.stringContaining('try later') }, {}] });
  box.isBusy = false;
  expect(await mailsTo('one@example.org', 3)).toMatchObject(
    ['α Cen Bcc: x@example.org', 'b', 'c'].map((star, n) => ({
      from: { address: 'hub@example.org' },
      recipients: ['one@example.org'],
      subject: `Found ${star}`,
      text: expect.stringMatching(`^Flux ${n + 1}\n`),
    })),
  );
  expect(await mailsTo('digest@example.org', 2)).toMatchObject([
    {
      subject: `${stream}: 2 results`,
      text: expect.stringMatching(/^Result 1\nstar: α.*\nflux: 1\n\nResult 2\nstar: b\nflux: 2\n/),
    },
    { text: expect.stringContaining('held back 1 result, number 3') },
  ]);
  await api.reaches(id, {
    deliveries: [
      {
        state: 'running',
        warnings: ['some results are set aside: the mail server has refused nobody@example.org (550 no such user)'],
      },
      { heldBack: 1 },
    ],
  });
  expect(command.stderr).not.toContain('mail-word');
});

test('back-off, keys, remembered values and an open digest outlast a crash', async () => {
  const hook = await receiver((_, calls) => (calls.length === 2 ? [429, { 'retry-after': '6' }] : [200]));
  const { id, stream } = await delivering([
    { type: 'webhook', url: hook.url, once: { key: 'star', seconds: 3600 } },
    { type: 'email', to: ['later@example.org'], digestSeconds: 3600 },
  ]);
  await api.publish(stream, ndjsonOf(['a', 'b', 'a', 'c'].map((star, n) => ({ n, star }))));
  const { deliveries } = await api.reaches(id, { deliveries: [{ attempts: 1 }, { pending: 4 }] });
  await command.kill('SIGKILL');
  await start();
  await api.ok('POST', `/v1/streams/${stream}/end`);
  await api.reaches(id, { deliveries: [{ state: 'ended', delivered: 3, repeats: 1 }, { state: 'ended' }] });
  expect(numbers(hook.calls)).toEqual([0, 1, 1, 3]);
  expect(keys(hook.calls)[2]).toBe(keys(hook.calls)[1]);
  expect(Date.parse(deliveries[0].nextAttemptAt)).toBeGreaterThanOrEqual(hook.calls[1].atMs + 6000);
  expect(hook.calls[2].atMs).toBeGreaterThanOrEqual(Date.parse(deliveries[0].nextAttemptAt) - 50);
  expect(await mailsTo('later@example.org', 1)).toMatchObject([{ subject: `${stream}: 4 results` }]);
});

test.concurrent('a wrong address is mended without losing the backlog, and removing it says what is lost', async () => {
  const wrong = await receiver(() => [404]);
  const right = await receiver();
  const { id, stream } = await delivering([1, 2].map(() => ({ type: 'webhook', url: wrong.url })));
  const cli = (...words: string[]) => starglobe(['subscription', ...words, '--url', api.url]);
  await api.publish(stream, readings(0, 3));
  await api.reaches(id, { emitted: 3, deliveries: [{ pending: 3 }, { pending: 3 }] });
  expect((await cli('deliver', id, '--webhook', right.url, '--instead-of', '1')).status).toBe(0);
  expect(numbers(await right.gets(3))).toEqual([0, 1, 2]);
  expect((await cli('undeliver', id, '2')).stderr).toMatch(/3 results were not sent.* --after 0/);
});
