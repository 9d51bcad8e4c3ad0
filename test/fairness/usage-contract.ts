import { literalQuery, LITERALS, ndjsonOf, numberedItems, range } from '../../bench/fairness/workloads.js';
import { cli, refusalOf, userOf } from '../access/support.js';
import { Api } from '../support/api.js';
import { eventually } from '../support/command.js';
import { MEMORY_MEGABYTES, storedResults, type SharedHub } from './support.js';

const OVER_QUOTA = { state: 'paused', reason: expect.stringMatching(/"resultGigabytes".*delete.*"retention"/) };

function literalResults(count: number, index: number) {
  return ndjsonOf(range(count).map((n) => ({ n, text: `${LITERALS.text}${index}` })));
}

/** By owner. */
async function metricOf(user: Api, name: string) {
  const lines = (await user.ok('GET', '/metrics')).matchAll(
    new RegExp(`^starglobe_${name}\\{owner="(.*)"\\} (.*)$`, 'gm'),
  );
  return Object.fromEntries([...lines].map(([, owner, value]) => [owner, Number(value)]));
}

export function usageContract(hubOf: () => SharedHub) {
  test("an owner's stored results are shown to that owner and to admins, and to nobody else", async () => {
    const { admin } = hubOf();
    const owner = await userOf(admin, 'metered', ['subscribe']);
    const other = await userOf(admin, 'onlooker', ['subscribe']);
    await admin.ok('PUT', '/v1/streams/metered');
    const ids = [await owner.subscribe(literalQuery('metered', 0)), await owner.subscribe(literalQuery('metered', 1))];
    await other.subscribe('stream("metered")[n < 0]');
    await admin.publish('metered', numberedItems(4));

    let total = 0;
    for (const id of ids) {
      const { usage } = await owner.reaches(id, { emitted: 4 });
      expect(usage.resultBytes / (4 * LITERALS.text.length)).toBeCloseTo(1, 1);
      total += usage.resultBytes;
    }
    await owner.shows('/v1/tokens/self', { quotas: { resultGigabytes: 100 }, usage: { resultGigabytes: total / 1e9 } });
    expect(await metricOf(owner, 'owner_result_bytes')).toEqual({ metered: total });
    expect(await metricOf(admin, 'owner_result_bytes')).toMatchObject({ metered: total, onlooker: 0 });
    expect(await metricOf(other, 'owner_result_bytes')).toEqual({ onlooker: 0 });
    expect(await other.ok('GET', '/metrics')).not.toContain('owner="metered"');
    expect((await other.ok('GET', '/v1/tokens/self')).usage).toMatchObject({ resultGigabytes: 0 });
    expect((await cli(owner, 'subscription', 'show', ids[0])).stdout).toMatch(/^stored +60\d kB$/m);
    expect((await cli(admin, 'token', 'list')).stdout).toMatch(/ metered .* 1\.2\d? MB$/m);

    await owner.ok('DELETE', `/v1/subscriptions/${ids[0]}`);
    expect((await owner.ok('GET', '/v1/tokens/self')).usage.resultGigabytes).toBeCloseTo(total / 2e9, 6);
  });

  test("only admins are shown the processes' memory", async () => {
    const { admin } = hubOf();
    const metrics = await admin.ok('GET', '/metrics');
    expect(metrics).toContain(`starglobe_memory_budget_bytes ${MEMORY_MEGABYTES * 2 ** 20}\n`);
    expect(metrics).toMatch(/^starglobe_resident_memory_bytes [1-9]\d{7,9}$/m);
    expect(metrics).toMatch(/^starglobe_peer_resident_memory_bytes\{peer=".+"\} [1-9]\d{7,9}$/m);
    const user = await userOf(admin, 'curious', ['read']);
    expect(await user.ok('GET', '/metrics')).not.toMatch(/^starglobe_\w*(resident|budget)/m);
    expect((await user.ok('GET', '/v1/network')).peers[0]).not.toHaveProperty('residentBytes');
  });

  test('past the quota on results, the subscriptions that write most wait for room, and lose nothing', async () => {
    const hub = hubOf();
    const { admin } = hub;
    const { stdout } = await cli(
      admin,
      ...'token create hoarder --scope subscribe --quota resultGigabytes=0.002'.split(' '),
    );
    const owner = new Api(admin.url, stdout.trim());
    const other = await userOf(admin, 'frugal', ['subscribe']);
    for (const stream of ['hoarded', 'ballast']) await admin.ok('PUT', `/v1/streams/${stream}`);
    const ballast = await owner.subscribe(literalQuery('ballast', 0));
    const heavy = await owner.subscribe(literalQuery('hoarded', 1));
    const light = await owner.subscribe('stream("hoarded")');
    const others = await other.subscribe(literalQuery('hoarded', 2));
    await admin.publish('ballast', numberedItems(12));
    await eventually(async () => expect((await metricOf(owner, 'owner_result_bytes')).hoarder).toBeGreaterThan(1.8e6));
    await admin.publish('hoarded', numberedItems(3));
    await owner.reaches(heavy, { ...OVER_QUOTA, emitted: 3 });
    expect(await refusalOf(owner, 'POST', '/v1/subscriptions', { query: 'stream("hoarded")' })).toMatch(
      /^403 The token's quota "resultGigabytes" is 0.002, and "hoarder" has 0.0022\d*\. To make room/,
    );

    expect(await owner.ok('POST', `/v1/subscriptions/${heavy}/resume`)).toMatchObject(OVER_QUOTA);
    const edit = { query: literalQuery('hoarded', 1) };
    expect(await owner.ok('PATCH', `/v1/subscriptions/${heavy}`, edit)).toMatchObject(OVER_QUOTA);
    await hub.restart();
    await admin.publish('hoarded', numberedItems(2, 3));
    await other.reaches(others, { state: 'running', emitted: 5 });
    await owner.reaches(light, { state: 'running', emitted: 5 });
    await owner.reaches(heavy, { ...OVER_QUOTA, emitted: 3, lag: 2 });

    await owner.ok('DELETE', `/v1/subscriptions/${ballast}`);
    await owner.subscribe('stream("hoarded")[n < 0]');
    await owner.reaches(heavy, { state: 'running', emitted: 5 });
    expect(await storedResults(owner, heavy)).toBe(literalResults(5, 1));
  });

  test('a token with a larger quota makes room, and so does a shorter retention', async () => {
    const { admin } = hubOf();
    const owner = await userOf(admin, 'cramped', ['subscribe'], { resultGigabytes: 0.0001 });
    await admin.ok('PUT', '/v1/streams/cramped');
    const id = await owner.subscribe(literalQuery('cramped', 0));
    await admin.publish('cramped', numberedItems(1));
    await owner.reaches(id, OVER_QUOTA);
    await userOf(admin, 'cramped', ['read']);
    await userOf(admin, 'cramped', ['subscribe'], { resultGigabytes: 0.0002 });
    await owner.reaches(id, { state: 'running' });

    await admin.publish('cramped', numberedItems(1, 1));
    await owner.reaches(id, { ...OVER_QUOTA, emitted: 2 });
    await owner.ok('PATCH', `/v1/subscriptions/${id}`, { retention: { bytes: 160_000 } });
    await owner.reaches(id, { state: 'running' });
  });
}
