import { EmbeddedLog, type Log } from '#log';
import { startTemporaryHub } from '../../apps/cli/src/embedded/embedded-hub.js';
import { Lifecycle } from '../../apps/cli/src/roles/lifecycle.js';
import { Metastore } from '../../apps/optimizer/src/store/metastore.js';
import { Preparation } from '../../apps/optimizer/src/store/topics/preparation.js';
import { Api } from '../support/api.js';
import { eventually } from '../support/command.js';
import { readings } from '../support/feed.js';

/* The hub runs in this process, so that a test can hold back one of its calls to the log. */

// The real module finds the package from the built command's place.
jest.mock('../../apps/cli/src/package-files.js', () => ({ packageVersion: () => '0.0.0' }));

const lifecycle = new Lifecycle();
let api: Api;
let streams = 0;

beforeAll(async () => {
  api = new Api(await startTemporaryHub(['0', '1', '2'], 0, lifecycle));
  await api.ok('PUT', '/v1/network/links/0/1', { bandwidth: null });
});
afterEach(() => jest.restoreAllMocks());
afterAll(() => lifecycle.stop());

async function newStream(): Promise<string> {
  const name = `s${++streams}`;
  await api.ok('PUT', `/v1/streams/${name}`, { peer: '0' });
  await api.ok('PUT', `/v1/streams/${name}/statistics?rate=1000&live=false`, readings(0, 1000));
  return name;
}

const brighter = (stream: string, least: number) => `stream("${stream}")[flux >= ${least}]`;

function linesOf(ndjson: string, least: number): string {
  const lines = ndjson.split(/(?<=\n)/);
  return lines.filter((line) => JSON.parse(line).flux >= least).join('');
}

type Method = 'ensureTopic' | 'extent';

/** The log does the first matching call at once, but gives its answer only after `release`. */
function holdAnswer(method: Method, matches: (topic: string) => boolean) {
  const original = EmbeddedLog.prototype[method] as (...parameters: unknown[]) => Promise<unknown>;
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  let held: string | undefined;
  async function holding(this: Log, target: string | { topic: string }, ...others: unknown[]): Promise<unknown> {
    const topic = typeof target === 'string' ? target : target.topic;
    const isHeld = held === undefined && matches(topic);
    if (isHeld) held = topic;
    const answer = await original.call(this, target, ...others);
    if (isHeld) await released;
    return answer;
  }
  jest.spyOn(EmbeddedLog.prototype, method).mockImplementation(holding as never);
  const reached = (): Promise<string> => eventually(() => (expect(held).toBeDefined(), held as string));
  return { release, reached };
}

const holdTopic = (prefix: string) => holdAnswer('ensureTopic', (topic) => topic.startsWith(prefix));

/** Gateways and peers ask for extents too, so it holds the first that follows an optimizer's request for them. */
function holdExtent(stream: string) {
  const fetching = jest.spyOn(Preparation.prototype, 'fetchExtents');
  return holdAnswer('extent', (topic) => fetching.mock.calls.length > 0 && topic.startsWith(`stream.${stream}.`));
}

/** A new subscription gives results only if changes, placement and heartbeats all go on. */
async function expectOthersToGoOn(stream: string): Promise<void> {
  const id = await api.subscribe(brighter(stream, 0), { peer: '0' });
  await api.publish(stream, readings(0, 10));
  await api.reaches(id, { emitted: 10 });
  await api.ok('DELETE', `/v1/subscriptions/${id}`);
}

type Request = (stream: string, id: string) => [method: string, path: string, body?: object];

const subscribing: Request = (stream) => ['POST', '/v1/subscriptions', { query: brighter(stream, 100), peer: '1' }];
const unsubscribing: Request = (_, id) => ['DELETE', `/v1/subscriptions/${id}`];
const editing: Request = (stream, id) => ['PATCH', `/v1/subscriptions/${id}`, { query: brighter(stream, 100) }];

test.each<[string, string, Request]>([
  ['a new stream', 'stream.new', () => ['PUT', '/v1/streams/new', {}]],
  ["a stream's retention", 'stream.', (stream) => ['PUT', `/v1/streams/${stream}`, { retention: { seconds: 900 } }]],
  ["a subscription's results", 'results.', subscribing],
  ['a wider flow', 'flow.', subscribing],
  ['a narrower flow', 'flow.', unsubscribing],
  ["an edit's flow", 'flow.', editing],
])('while the topic for %s is slow to come, other requests on its stream are served', async (_, prefix, request) => {
  const stream = await newStream();
  await api.subscribe(brighter(stream, 900), { peer: '1' });
  const id = await api.subscribe(brighter(stream, 500), { peer: '1' });
  const { reached, release } = holdTopic(prefix);
  const answer = api.ok(...request(stream, id));
  await reached();
  await expectOthersToGoOn(stream);
  release();
  await answer;
});

test.each<[string, Request]>([
  ['subscribing', subscribing],
  ['unsubscribing', unsubscribing],
  ['an edit', editing],
  ['a change of links', () => ['PUT', '/v1/network/links/1/2', { bandwidth: null }]],
])("while %s waits for a stream's end, other requests on that stream are served", async (_, request) => {
  const stream = await newStream();
  const id = await api.subscribe(brighter(stream, 500), { peer: '1' });
  const { reached, release } = holdExtent(stream);
  const answer = api.ok(...request(stream, id));
  await reached();
  await expectOthersToGoOn(stream);
  release();
  await answer;
});

test('an end that comes late starts no segment before that of a plan which has overtaken it', async () => {
  const stream = await newStream();
  const first = await api.subscribe(brighter(stream, 900), { peer: '1' });
  const { reached, release } = holdExtent(stream);
  const subscribed = api.subscribe(brighter(stream, 100), { peer: '1' });
  await reached();
  await api.publish(stream, readings(0, 1000));
  const overtaking = await api.subscribe(brighter(stream, 500), { peer: '1' });
  await api.publish(stream, readings(1000, 2000));
  release();
  const late = await subscribed;
  await api.publish(stream, readings(2000, 3000));
  await api.ok('POST', `/v1/streams/${stream}/end`);

  expect(await api.results(first)).toBe(linesOf(readings(0, 3000), 900));
  expect(await api.results(overtaking)).toBe(linesOf(readings(1000, 3000), 500));
  expect(await api.results(late)).toBe(linesOf(readings(1000, 3000), 100));
});

test('subscriptions that need the same new pipeline at once create one checkpoint', async () => {
  const stream = await newStream();
  const ensuring = jest.spyOn(EmbeddedLog.prototype, 'ensureTopic');
  await Promise.all(Array.from({ length: 20 }, (_, least) => api.subscribe(brighter(stream, least))));
  expect(ensuring.mock.calls.filter(([, { kind }]) => kind === 'checkpoint')).toHaveLength(1);
});

test('the topic of a request that is refused after all is deleted', async () => {
  const stream = await newStream();
  const deleting = jest.spyOn(EmbeddedLog.prototype, 'deleteTopic');
  const { reached, release } = holdTopic('results.');
  const answer = api.call('POST', '/v1/subscriptions', { query: brighter(stream, 0) });
  const topic = await reached();
  await api.ok('DELETE', `/v1/streams/${stream}`);
  release();
  expect((await answer).json).toMatchObject({ status: 400, detail: expect.stringContaining('no stream') });
  await eventually(() => expect(deleting).toHaveBeenCalledWith(topic));
});

test('a retention that the log has failed to take is applied later', async () => {
  const stream = await newStream();
  const ensuring = jest.spyOn(EmbeddedLog.prototype, 'ensureTopic').mockRejectedValueOnce(new Error('it is away'));
  await api.ok('PUT', `/v1/streams/${stream}`, { retention: { seconds: 1 } });
  await api.publish(stream, readings(0, 10));
  await api.shows(`/v1/streams/${stream}`, { accepted: 10, stored: 0 });
  expect(ensuring).toHaveBeenCalledTimes(2);
});

test("the optimizer's log refuses a call under the metastore's lock", async () => {
  const stream = await newStream();
  const { change } = Metastore.prototype;
  const fetching = jest.spyOn(Preparation.prototype, 'fetchExtents');
  let refusal: unknown;
  jest.spyOn(Metastore.prototype, 'change').mockImplementation(async function (this: Metastore, ...parameters) {
    const { log } = fetching.mock.contexts[0] as { log: Log };
    await Promise.resolve()
      .then(() => log.ping())
      .catch((error: unknown) => (refusal = error));
    return change.apply(this, parameters);
  });
  await api.subscribe(brighter(stream, 0));
  expect(refusal).toMatchObject({ message: `the log's "ping" was called under the metastore's lock` });
});
