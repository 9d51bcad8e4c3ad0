import { readdirSync, readlinkSync } from 'node:fs';
import { request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { cli, follow, guardedHub, refusalOf, userOf } from '../access/support.js';
import { array, container, record } from '../formats/support/avro-files.js';
import type { Api } from '../support/api.js';
import { eventually, type Command } from '../support/command.js';
import { ndjsonOf, range, rowsOf } from '../support/feed.js';

/* With this budget, a gateway's thread has a heap of 128 MB, a pool has two threads, and an owner's uploads may hold 48 MB. */
const BUDGET = ['--memory-megabytes', '640'];
const NDJSON = 'application/x-ndjson';
const ALERT = record('alert', { id: 'int', history: array(record('point', { mag: 'float' })) });
const OUT_OF_MEMORY = 'takes more than the 128 MB of memory';
const INTERRUPTED = 'has failed at another request';

let admin: Api;
let command: Command;
let heavy: Api;
let others: Api[];
let streams = 0;

beforeAll(async () => {
  ({ admin, command } = await guardedHub(BUDGET));
  const user = (owner: string) => userOf(admin, owner, ['subscribe', 'publish:*']);
  heavy = await user('heavy');
  others = [await user('ada'), await user('bo')];
});

async function newStream(owner: Api) {
  const name = `s${streams++}`;
  await owner.ok('PUT', `/v1/streams/${name}`);
  return name;
}

const alertOf = (id: number, points: number) => ({ id, history: range(0, points).map((mag) => ({ mag })) });

function publishAlerts(stream: string, alerts: object[]) {
  return heavy.ok('POST', `/v1/streams/${stream}/items`, container(ALERT, alerts), {
    'content-type': 'application/avro',
  });
}

/** A request whose body stays open, and whose response is read only on demand. */
function open({ url, token }: Api, method: string, path: string, type = NDJSON) {
  const sending = request(url + path, { method, headers: { authorization: `Bearer ${token}`, 'content-type': type } });
  const response = new Promise<IncomingMessage>((resolve) => sending.on('response', resolve).on('error', () => {}));
  if (method === 'GET') sending.end();
  else sending.flushHeaders();
  return { sending, response };
}

async function answerOf(response: Promise<IncomingMessage>) {
  return `${(await response).statusCode} ${await text(await response)}`;
}

/** An owner who follows a stream of their own. `echo` publishes an item, and waits for it to come back. */
async function liveFollower(owner: Api) {
  const stream = await newStream(owner);
  const path = `/v1/subscriptions/${await owner.subscribe(`stream("${stream}")`)}/results`;
  const events = await follow(owner, path);
  let count = 0;
  async function echo() {
    await owner.publish(stream, `{"n": ${++count}}`);
    const expected = range(1, count + 1).map((n) => `id: ${n}\ndata: {"n":${n}}\n\n`);
    await eventually(() => expect(events.text.replaceAll(': heartbeat\n\n', '')).toBe(expected.join('')));
  }
  return { owner, stream, path, events, echo };
}

async function formattedResults() {
  const [, count] = /^starglobe_delivered_results_total (\d+)/m.exec(await admin.ok('GET', '/metrics'))!;
  return Number(count);
}

function temporaryFiles() {
  const folder = `/proc/${command.child.pid}/fd`;
  return readdirSync(folder).filter((file) =>
    /starglobe-\w+\/data \(deleted\)/.test(readlinkSync(`${folder}/${file}`)),
  );
}

test('results that are written in many pieces come whole and in order, from any position', async () => {
  const stream = await newStream(heavy);
  const alerts = range(0, 300).map((id) => alertOf(id, 200 + id));
  const id = await heavy.subscribe(`stream("${stream}")`);
  await publishAlerts(stream, alerts);
  await heavy.reaches(id, { emitted: alerts.length });
  const { text } = await heavy.call('GET', `/v1/subscriptions/${id}/results?format=ndjson&after=123`);
  expect(text).toBe(ndjsonOf(alerts.slice(123)));
});

test("the command's frames can start inside a record of packets", async () => {
  const stream = await newStream(heavy);
  const alerts = range(0, 100).map((id) => alertOf(id, 300));
  const id = await heavy.subscribe(`stream("${stream}")`);
  await publishAlerts(stream, alerts);
  await heavy.reaches(id, { emitted: alerts.length });
  await heavy.ok('POST', `/v1/streams/${stream}/end`);
  const { stdout } = await cli(heavy, 'subscribe', '--id', id, '--after', '7', '--format', 'ndjson');
  expect(stdout).toBe(ndjsonOf(alerts.slice(7)));
});

test('CSV waits with its header for no more results than its memory allows', async () => {
  const stream = await newStream(heavy);
  const id = await heavy.subscribe(`stream("${stream}")`);
  const large = ndjsonOf(range(0, 20).map((n) => ({ n, text: 'x'.repeat(1e6) })));
  for (const items of [large, large, '{"n": 0, "late": 1}']) await heavy.publish(stream, items);
  await heavy.reaches(id, { emitted: 41 });
  const path = `/v1/subscriptions/${id}/results?format=csv`;
  let csv = '';
  const response = await open(heavy, 'GET', path).response;
  await new Promise((resolve) =>
    response
      .on('data', (chunk) => (csv += chunk))
      .on('error', resolve)
      .on('end', resolve),
  );
  expect(csv.replaceAll(/x{100,}/g, 'x')).toMatch(/^n,text\n(\d+,x\n){40}\n# error: A result has "late"/);
  expect((await heavy.call('GET', `${path}&after=30`)).text).toMatch(/^n,late,text\n/);
  await heavy.ok('DELETE', `/v1/subscriptions/${id}`);
});

describe('one record whose results take long to write', () => {
  const COPIES = 3000;
  let path: string;
  let followers: Awaited<ReturnType<typeof liveFollower>>[];

  beforeAll(async () => {
    const stream = await newStream(heavy);
    const id = await heavy.subscribe(`for $a in stream("${stream}"), $point in $a/history return $a`);
    await publishAlerts(stream, [alertOf(1, COPIES)]);
    await heavy.reaches(id, { emitted: COPIES });
    path = `/v1/subscriptions/${id}/results`;
    followers = [await liveFollower(others[0]), await liveFollower(others[1])];
    for (const { echo } of followers) await echo();
  });

  afterAll(() => followers.forEach(({ events }) => events.stop()));

  /** Resolves once the gateway formats no more than the result of an echo. */
  function onlyEchoesAreFormatted() {
    return eventually(async () => {
      const before = await formattedResults();
      await followers[0].echo();
      expect(await formattedResults()).toBe(before + 1);
    });
  }

  // Both threads for followers are taken, so the second case shares one.
  test.each(['format=ndjson', 'format=ndjson&follow=true'])(
    'leaves the others served while %s is read',
    async (query) => {
      const { sending, response } = open(heavy, 'GET', `${path}?${query}`);
      let lines = 0;
      (await response).on('data', (chunk: Buffer) => (lines += chunk.toString().split('\n').length - 1));
      await eventually(() => expect(lines).toBeGreaterThan(0));
      for (const { owner, path, echo } of followers) {
        await echo();
        expect(rowsOf((await owner.call('GET', `${path}?format=ndjson`)).text)[0]).toEqual({ n: 1 });
      }
      expect(lines).toBeLessThan(COPIES / 2);
      sending.destroy();
      await onlyEchoesAreFormatted();
    },
  );

  test('is written no further than its reader reads', async () => {
    const before = await formattedResults();
    const { sending, response } = open(heavy, 'GET', `${path}?format=ndjson`);
    await response;
    await eventually(async () => expect(await formattedResults()).toBeGreaterThan(before));
    await onlyEchoesAreFormatted();
    // A result has 40 kB, and the sockets hold some megabytes.
    expect((await formattedResults()) - before).toBeLessThan(COPIES / 3);
    sending.destroy();
  });

  test('frees its temporary file when the reader leaves', async () => {
    const { sending } = open(heavy, 'GET', `${path}?format=votable`);
    await eventually(() => expect(temporaryFiles()).toHaveLength(1));
    sending.destroy();
    await eventually(() => expect(temporaryFiles()).toEqual([]));
    await onlyEchoesAreFormatted();
  });
});

describe('uploads', () => {
  const lines = (megabytes: number) => ndjsonOf(range(0, megabytes * 1024).map((n) => ({ n, text: 'x'.repeat(1024) })));

  test("one that takes long to parse leaves another owner's answered", async () => {
    const stream = await newStream(heavy);
    const own = await newStream(others[0]);
    const { sending, response } = open(heavy, 'POST', `/v1/streams/${stream}/items`, 'text/csv');
    let isAnswered = false;
    void response.then(() => (isAnswered = true));
    await new Promise<void>((resolve) => sending.end(gzipSync(`n\n${'1\n'.repeat(5e6)}`), resolve));
    for (const n of range(0, 3)) await others[0].publish(own, `{"n": ${n}}`);
    expect(isAnswered).toBe(false);
    expect(await answerOf(response)).toBe('200 {"accepted":5000000}');
    await heavy.ok('DELETE', `/v1/streams/${stream}`);
  });

  test('one that the budget can never hold is refused, zipped or not', async () => {
    const path = `/v1/streams/${await newStream(heavy)}/items`;
    for (const body of [lines(49), gzipSync(lines(49))])
      expect(await refusalOf(heavy, 'POST', path, body)).toMatch(/^413 .* at most 48 MB at once/);
  });

  test("an owner who holds their share gets 429, and another's items are taken", async () => {
    const path = `/v1/streams/${await newStream(heavy)}/items`;
    const uploads = range(0, 2).map(() => open(heavy, 'POST', path));
    for (const { sending } of uploads) sending.write(lines(30));
    expect(await answerOf(Promise.race(uploads.map(({ response }) => response)))).toMatch(
      /^429 .*all that it can hold/,
    );
    expect(await others[0].publish(await newStream(others[0]), lines(8))).toEqual({ accepted: 8 * 1024 });
    for (const { sending } of uploads) sending.destroy();
    await eventually(() => heavy.ok('POST', path, lines(40)));
  });

  test("an owner's catalogues leave a place for another's", async () => {
    const uploads = range(0, 4).map((n) => open(heavy, 'PUT', `/v1/catalogs/c${n}`, 'text/csv'));
    expect(await answerOf(Promise.race(uploads.map(({ response }) => response)))).toMatch(/^429 .*all the uploads/);
    expect(await others[0].ok('PUT', '/v1/catalogs/own', 'a\n1\n', { 'content-type': 'text/csv' })).toMatchObject({
      rows: 1,
    });
    for (const { sending } of uploads) sending.destroy();
  });
});

describe('a thread that runs out of memory', () => {
  test('fails the upload that it was parsing, asks those that shared it to try again, and is replaced', async () => {
    const waiting = [];
    for (const owner of others) {
      const path = `/v1/streams/${await newStream(owner)}`;
      waiting.push(open(owner, 'POST', `${path}/items`));
      await owner.ok('POST', `${path}/items`, '{"n": 1}');
    }
    const stream = await newStream(heavy);
    const item = JSON.stringify(alertOf(1, 400_000));
    expect(await refusalOf(heavy, 'POST', `/v1/streams/${stream}/items`, item)).toMatch(
      RegExp(`^422 .*${OUT_OF_MEMORY}`),
    );
    await command.says(/a thread has died/);
    for (const { sending } of waiting) sending.end('{"n": 2}');
    expect((await Promise.all(waiting.map(({ response }) => answerOf(response)))).sort()).toEqual([
      '200 {"accepted":1}',
      expect.stringMatching(RegExp(`^503 .*${INTERRUPTED}`)),
    ]);
    await heavy.publish(stream, '{"n": 1}');
    expect(await heavy.ok('GET', `/v1/streams/${stream}`)).toMatchObject({ accepted: 1 });
  });

  test('fails the follower that it was writing for, and the others go on without a second header', async () => {
    const followers = [await liveFollower(others[0]), await liveFollower(others[1])];
    const documents = followers.flatMap(({ owner, path }) =>
      ['csv', 'votable', 'xml'].map((format) => {
        const url = `${path}?format=${format}&follow=true`;
        const document = { text: '', isComplete: false };
        void open(owner, 'GET', url).response.then((response) =>
          response.on('data', (chunk) => (document.text += chunk)).on('end', () => (document.isComplete = true)),
        );
        return document;
      }),
    );
    for (const { echo } of followers) await echo();
    for (const document of documents) await eventually(() => expect(document.text).toMatch(/\n1\n|>1</));

    const stream = await newStream(heavy);
    const id = await heavy.subscribe(`stream("${stream}")`);
    // XML is written from a decoded item, which takes far more memory than its bytes.
    const events = await follow(heavy, `/v1/subscriptions/${id}/results?format=xml`);
    await publishAlerts(stream, [alertOf(1, 400_000)]);
    await eventually(() => expect(events.ended).toBe(true));
    expect(events.text).toMatch(RegExp(`event: problem\ndata: .*"status":422.*${OUT_OF_MEMORY}`));

    for (const { owner, stream, echo } of followers) {
      await echo();
      await owner.ok('POST', `/v1/streams/${stream}/end`);
    }
    await eventually(() => expect(documents.filter(({ isComplete }) => !isComplete)).toEqual([]));
    const expected = [
      'n\n1\n2\n',
      expect.stringMatching(/<TABLEDATA>\s*<TR><TD>1<\/TD><\/TR>\s*<TR><TD>2<\/TD><\/TR>\s*<\/TABLEDATA>/),
      expect.stringMatching(/^<\?xml.*\n<\w+>\n<item><n>1<\/n><\/item>\n<item><n>2<\/n><\/item>\n<\/\w+>\n$/),
    ];
    expect(documents.map(({ text }) => text)).toEqual([...expected, ...expected]);
  });
});
