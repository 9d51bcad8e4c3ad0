import type { Api } from '../support/api.js';
import { eventually, starglobe } from '../support/command.js';
import { range, readings, rowsOf } from '../support/feed.js';

const TOO_MANY_STEPS = expect.stringMatching(/more than \d+ steps/);

/** A hub whose subscriptions can be made to fail, and be cured from outside. */
export class Hazard {
  constructor(
    private readonly api: Api,
    readonly stream: string,
  ) {}

  /** With a long catalogue, it passes the limit of steps at the item whose `n` is 4. It sums `n` over every three items. */
  get query() {
    const loops = [...'abcd'].map((name) => `$${name} in catalog("${this.stream}")`).join(', ');
    return `for $w in stream("${this.stream}")[n != 4 or count(for ${loops} return $a/k) > 0] |count 3|
      return <n>{sum($w/n)}</n>`;
  }

  setCatalogRows(rows: number) {
    const table = ['k', ...range(0, rows), ''].join('\n');
    return this.api.ok('PUT', `/v1/catalogs/${this.stream}`, table, { 'content-type': 'text/csv' });
  }

  /** Returns the id of a subscription that has failed after four items, with one of them in its open window. */
  async fail(streamSettings = {}, request = {}) {
    const { api, stream } = this;
    await api.ok('PUT', `/v1/streams/${stream}`, streamSettings);
    await this.setCatalogRows(200);
    const id = await api.subscribe(this.query, request);
    await api.publish(stream, readings(0, 4));
    await api.publish(stream, readings(4, 9));
    await api.reaches(id, { state: 'failed', reason: TOO_MANY_STEPS, seen: 4, emitted: 1, lag: 5 });
    return id;
  }

  /** Ends the stream, and gives the results. */
  async finish(id: string) {
    await this.api.ok('POST', `/v1/streams/${this.stream}/end`);
    return rowsOf(await this.api.results(id)).map(({ n }) => n);
  }
}

/** What becomes of a subscription that fails, on any hub. `peersLog` gives all that the peers have logged. */
export function failuresContract(hub: () => Api, peersLog: () => string) {
  test('is logged with its stack, tells its followers, and resumes at the same item with its open window', async () => {
    const api = hub();
    const hazard = new Hazard(api, 'resumed');
    const id = await hazard.fail({}, { name: 'resumed.sums' });
    const logged = await eventually(() => JSON.parse(new RegExp(`^.*${id}.*"stack".*$`, 'm').exec(peersLog())![0]));
    expect(logged.err.stack).toMatch(/steps[^]*\n +at /);
    expect(await starglobe(['subscribe', '--id', id, '--format', 'ndjson', '--url', api.url])).toMatchObject({
      status: 1,
      stdout: '{"n":3}\n',
      stderr: expect.stringContaining('The subscription has failed'),
    });
    const reader = await api.subscribe('stream("resumed.sums")', { from: 'start' });
    await api.reaches(reader, { state: 'stalled', reason: TOO_MANY_STEPS, seen: 1 });

    await hazard.setCatalogRows(1);
    expect((await api.ok('POST', `/v1/subscriptions/${id}/resume`)).state).not.toBe('failed');
    expect(await hazard.finish(id)).toEqual([3, 12, 21]);
    expect(await api.results(reader)).toBe(await api.results(id));
  });

  test('goes on at the same item with an edited query', async () => {
    const api = hub();
    const hazard = new Hazard(api, 'mended');
    const id = await hazard.fail();
    await api.ok('PATCH', `/v1/subscriptions/${id}`, { query: 'stream("mended")/n' });
    expect(await hazard.finish(id)).toEqual([3, 4, 5, 6, 7, 8]);
    await api.reaches(id, { state: 'ended', seen: 9 });
  });
}
