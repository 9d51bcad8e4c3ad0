import { serve, type Api } from '../support/api.js';
import { eventually, scratchFolder, starglobe, type Command } from '../support/command.js';
import { readings } from '../support/feed.js';
import { mailbox, receiver, type Call } from '../support/receivers.js';

const data = scratchFolder();
let box: Awaited<ReturnType<typeof mailbox>>;
let api: Api;
let command: Command;
let streams = 0;

/** Starts the hub, after killing the one that runs. `allowed` is its --allow-mail. */
async function restart(allowed?: string) {
  await command?.kill('SIGKILL');
  const flags = ['--allow-target', '127.0.0.1', '--smtp', box.url, '--mail-from', 'hub@example.org'];
  ({ api, command } = await serve(data, allowed === undefined ? flags : [...flags, '--allow-mail', allowed]));
}

/** A new stream, and a subscription to it with one delivery. */
async function delivering(delivery: object) {
  const stream = `s${++streams}`;
  await api.ok('PUT', `/v1/streams/${stream}`);
  const id = await api.subscribe(`stream("${stream}")`, { deliver: [delivery] });
  const path = `/v1/subscriptions/${id}/deliveries/1`;
  return {
    id,
    stream,
    path,
    publish: (from: number, to: number) => api.publish(stream, readings(from, to)),
    reaches: (expected: object) => api.reaches(id, { deliveries: [expected] }),
    listed: async () => (await api.ok('GET', `${path}/set-aside`)).items,
    cli: (step: string, ...words: string[]) => starglobe(['delivery', step, id, '1', ...words, '--url', api.url]),
  };
}

const numberOf = ({ headers }: Call) => Number(headers['starglobe-result']);
const mailsTo = (address: string) => box.mails.filter(({ recipients }) => recipients.includes(address));
const subjectsFor = (address: string) => mailsTo(address).map(({ subject }) => subject);

beforeAll(async () => {
  box = await mailbox('hub', 'mail-word');
  await restart('example.org,*.example.net,pi@example.com');
});

describe('a webhook', () => {
  test.concurrent('that refuses some results gets the later ones, and the others when they are resent', async () => {
    const refused = new Set([2, 4, 5]);
    const hook = await receiver((call) => [refused.has(numberOf(call)) ? 400 : 200]);
    const { stream, path, publish, reaches, listed, cli } = await delivering({ type: 'webhook', url: hook.url });
    await publish(0, 6);
    await api.ok('POST', `/v1/streams/${stream}/end`);
    await reaches({ state: 'ended', delivered: 3, refused: 3, setAside: 3, pending: 0 });
    expect(hook.calls.map(numberOf)).toEqual([1, 2, 3, 4, 5, 6]);
    expect(await api.ok('GET', `${path}/set-aside?limit=1&after=2`)).toEqual({
      items: [
        {
          result: 4,
          reason: 'the webhook answered 400',
          failedAt: expect.any(String),
          retrying: false,
          opening: hook.calls[3].body,
        },
      ],
      next: '4',
    });
    expect((await cli('set-aside')).stdout).toMatch(/^result .*\n2 .*answered 400 +\{"n":1,.*\n4 .*\n5 .*\n$/);
    expect(await api.call('POST', `${path}/resend`, { results: [2, 3] })).toMatchObject({
      status: 409,
      json: { detail: 'Delivery 1 has not set result 3 aside.' },
    });

    expect((await cli('discard', '--result', '5')).stderr).toBe('Delivery 1 will discard result 5.\n');
    await reaches({ setAside: 2 });
    refused.delete(2);
    expect((await cli('resend')).stderr).toBe('Delivery 1 will resend 2 results.\n');
    await reaches({ state: 'ended', delivered: 4, refused: 2, setAside: 1, retrying: 0 });
    expect(hook.calls.slice(6).map(numberOf)).toEqual([2, 4]);
    expect(hook.calls[6].headers['idempotency-key']).toBe(hook.calls[1].headers['idempotency-key']);
    expect(await listed()).toMatchObject([{ result: 4 }]);
  });

  test.concurrent('still shows what it has set aside once its subscription is replaced', async () => {
    let status = 400;
    const hook = await receiver(() => [status]);
    await api.ok('PUT', '/v1/streams/replaced');
    const old = await api.subscribe('stream("replaced")', {
      name: 'view',
      deliver: [{ type: 'webhook', url: hook.url }],
    });
    await api.publish('replaced', readings(0, 2));
    await api.reaches(old, { deliveries: [{ setAside: 2 }] });
    const id = await api.subscribe('stream("replaced")/n', { name: 'view', replace: true });
    const list = `/v1/subscriptions/${id}/deliveries/1/set-aside`;
    expect(await api.ok('GET', `${list}?limit=1`)).toMatchObject({
      items: [{ result: -1, opening: hook.calls[0].body }],
      next: '-1',
    });
    expect((await api.ok('GET', `${list}?after=-1`)).items).toMatchObject([{ result: 0 }]);
    status = 200;
    await starglobe(['delivery', 'resend', id, '1', '--result', '-1', '--url', api.url]);
    await api.reaches(id, { deliveries: [{ delivered: 1, setAside: 1 }] });
    expect(hook.calls.slice(2).map(({ body }) => body)).toEqual([hook.calls[0].body]);
  });

  test.concurrent('that refuses everything is called ever more slowly, so that the backlog waits', async () => {
    let status = 400;
    const hook = await receiver(() => [status]);
    const { path, publish, reaches } = await delivering({ type: 'webhook', url: hook.url });
    await publish(0, 40);
    await reaches({ state: 'stalled', reason: expect.stringMatching(/^the webhook answered 400, 1\d times in a row/) });
    status = 200;
    await api.ok('POST', `${path}/retry`);
    const { deliveries } = await reaches({ state: 'running', pending: 0 });
    expect(deliveries[0].delivered).toBeGreaterThan(20);
    await api.ok('POST', `${path}/resend`);
    await reaches({ delivered: 40, refused: 0, setAside: 0, warnings: [] });
  });

  test.concurrent('that fails on one result goes on when its owner skips that one', async () => {
    const hook = await receiver((call) => (numberOf(call) === 2 ? [500, { 'retry-after': '3000' }] : [200]));
    const { id, path, publish, reaches, listed, cli } = await delivering({ type: 'webhook', url: hook.url });
    expect((await api.call('POST', `${path}/skip`)).json.detail).toBe('Delivery 1 is not stuck on a result.');
    await publish(0, 3);
    await reaches({ state: 'stalled', stuckOn: 2 });
    expect((await starglobe(['subscription', 'show', id, '--url', api.url])).stdout).toContain('stuck on result 2');
    expect((await api.call('POST', `${path}/skip`, { result: 1 })).status).toBe(409);
    expect((await cli('skip')).stderr).toBe('Delivery 1 will set result 2 aside, and go on.\n');
    await reaches({ state: 'running', delivered: 2, setAside: 1, pending: 0 });
    expect(hook.calls.map(numberOf)).toEqual([1, 2, 3]);
    expect(await listed()).toMatchObject([{ result: 2, reason: 'it was skipped after the webhook answered 500' }]);
  });

  test.concurrent('that has refused a result gets the next one with the same key for "once"', async () => {
    const hook = await receiver((call) => [numberOf(call) === 1 ? 400 : 200]);
    const { stream, reaches } = await delivering({ type: 'webhook', url: hook.url, once: { key: 'id', seconds: 600 } });
    await api.publish(stream, '{"id": "a"}\n'.repeat(3));
    await reaches({ setAside: 1, delivered: 1, repeats: 1 });
  });

  test.concurrent('gets no result twice when a request of its owner comes during a call', async () => {
    let answer!: (status: [number]) => void;
    const answered = new Promise<[number]>((resolve) => (answer = resolve));
    const hook = await receiver(() => answered);
    const { path, publish, reaches } = await delivering({ type: 'webhook', url: hook.url });
    const witnessHook = await receiver(() => [503, { 'retry-after': '3600' }]);
    const witness = await delivering({ type: 'webhook', url: witnessHook.url });
    await witness.publish(0, 1);
    await witness.reaches({ state: 'stalled' });
    await publish(0, 2);
    await hook.gets(1);
    await api.ok('POST', `${path}/retry`);
    // Once the peer has acted on a later request, it has heard of this one.
    await api.ok('POST', `${witness.path}/retry`);
    await witnessHook.gets(2);
    answer([200]);
    await reaches({ state: 'running', delivered: 2 });
    expect(hook.calls.map(numberOf)).toEqual([1, 2]);
  });
});

describe('a mail', () => {
  test.concurrent('that is deferred for one recipient reaches that one later, and the others once', async () => {
    box.replies.set('grey@example.org', '450 4.2.0 greylisted');
    const to = ['prompt@example.org', 'grey@Example.org'];
    const { publish, reaches, listed } = await delivering({ type: 'email', to, subject: 'Grey {n}' });
    await publish(0, 2);
    await reaches({ delivered: 2, retrying: 2, setAside: 0, pending: 0 });
    expect((await listed())[0]).toMatchObject({ retrying: true, takenBy: ['prompt@example.org'] });
    box.replies.delete('grey@example.org');
    await reaches({ delivered: 2, retrying: 0, setAside: 0, warnings: [] });
    expect(subjectsFor('prompt@example.org')).toEqual(['Grey 0', 'Grey 1']);
    expect(subjectsFor('grey@example.org').sort()).toEqual(['Grey 0', 'Grey 1']);
    expect(mailsTo('grey@example.org').map(({ messageId }) => messageId)).toContain(
      mailsTo('prompt@example.org')[0].messageId,
    );
  });

  test.concurrent('that is refused with 554 is set aside, and holds up no other', async () => {
    box.replies.set('Spam 1', '554 5.7.1 looks like spam');
    const delivery = { type: 'email', to: ['filtered@example.org'], subject: 'Spam {n}' };
    const { path, publish, reaches, listed } = await delivering(delivery);
    await publish(0, 3);
    await reaches({ state: 'running', delivered: 2, setAside: 1 });
    expect(await listed()).toMatchObject([{ result: 2, reason: expect.stringContaining('looks like spam') }]);
    await api.ok('PUT', path, { ...delivery, subject: 'Ham {n}' });
    await api.ok('POST', `${path}/resend`);
    await reaches({ delivered: 3, setAside: 0 });
    expect(subjectsFor('filtered@example.org')).toEqual(['Spam 0', 'Spam 2', 'Ham 1']);
  });

  test.concurrent('to a misspelt address is resent to the mended one alone', async () => {
    box.replies.set('tpyo@example.org', '550 5.1.1 no such user');
    const delivery = { type: 'email', to: ['right@example.org', 'tpyo@example.org'], subject: 'Typo {n}' };
    const { path, publish, reaches } = await delivering(delivery);
    await publish(0, 1);
    await reaches({ delivered: 1, setAside: 1 });
    await api.ok('PUT', path, { ...delivery, to: ['right@example.org', 'typo@example.org'] });
    await api.ok('POST', `${path}/resend`);
    await reaches({ delivered: 1, setAside: 0, retrying: 0 });
    expect(['right', 'typo'].map((name) => subjectsFor(`${name}@example.org`))).toEqual([['Typo 0'], ['Typo 0']]);
  });

  test.concurrent('to nobody who exists stops its delivery, with the backlog kept', async () => {
    box.replies.set('left@example.org', '550 5.1.1 no such user');
    const { publish, reaches } = await delivering({ type: 'email', to: ['left@example.org'] });
    await publish(0, 3);
    await reaches({ state: 'stalled', stopped: true, pending: 3, setAside: 0 });
  });

  test.concurrent.each([
    ['someone@EXAMPLE.org', 201],
    ['someone@physics.example.net', 201],
    ['pi@example.com', 201],
    ['student@example.com', 400],
    ['someone@example.net', 400],
    ['someone@physics.example.org', 400],
    ['someone@notexample.org', 400],
    ['someone@example.org.example.com', 400],
  ])("to %s gets %i under the operator's list", async (address, status) => {
    const { id, path } = await delivering({ type: 'email', to: ['a@example.org'] });
    const delivery = { type: 'email', to: ['a@example.org', address] };
    expect((await api.call('POST', `/v1/subscriptions/${id}/deliveries`, delivery)).status).toBe(status);
    expect((await api.call('PUT', path, delivery)).status).toBe(status === 201 ? 200 : 400);
  });
});

test("a stop after 410, what is set aside and a deferred mail outlast a crash, and the operator's list holds", async () => {
  let status = 410;
  const hook = await receiver((call) => [numberOf(call) === 1 ? 422 : status]);
  const gone = await delivering({ type: 'webhook', url: hook.url });
  box.replies.set('full@example.org', '452 4.2.2 mailbox full');
  const deferred = await delivering({ type: 'email', to: ['roomy@example.org', 'full@example.org'] });
  const outside = await delivering({ type: 'email', to: ['pi@example.com'], subject: 'Outside {n}' });
  await Promise.all([gone.publish(0, 3), deferred.publish(0, 1)]);
  const { deliveries } = await gone.reaches({ state: 'stalled', stopped: true, stuckOn: 2, pending: 2 });
  expect(deliveries[0].nextAttemptAt).toBeUndefined();
  await deferred.reaches({ retrying: 1 });

  // Without a list, as after an upgrade, the stored deliveries go on and new ones are refused.
  await restart();
  box.replies.delete('full@example.org');
  await outside.publish(0, 1);
  await outside.reaches({ delivered: 1 });
  const more = await api.call('POST', `/v1/subscriptions/${outside.id}/deliveries`, {
    type: 'email',
    to: ['a@example.org'],
  });
  expect(more).toMatchObject({ status: 400, text: expect.stringContaining('--allow-mail example.org') });
  await api.ok('POST', `${deferred.path}/resend`);
  await deferred.reaches({ retrying: 0, setAside: 0 });
  expect(['roomy', 'full'].map((name) => mailsTo(`${name}@example.org`).length)).toEqual([1, 1]);

  await restart('example.org');
  await outside.publish(1, 2);
  await outside.reaches({
    state: 'stalled',
    reason: expect.stringContaining('may not mail pi@example.com'),
    pending: 1,
  });
  expect(subjectsFor('pi@example.com')).toEqual(['Outside 0']);

  await gone.reaches({ stopped: true, setAside: 1 });
  expect(hook.calls.map(numberOf)).toEqual([1, 2]);
  status = 200;
  expect((await gone.cli('retry')).status).toBe(0);
  await gone.reaches({ state: 'running', delivered: 2, pending: 0 });
  await eventually(async () => expect(await gone.listed()).toMatchObject([{ result: 1 }]));
});
