import { createHash } from 'node:crypto';
import { createReadStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { streams } from 'avsc';
import { writeAlerts, type Alert } from '../../bench/alerts/made-up-alerts.js';
import {
  alertQuery,
  ALERTS,
  catalogRows,
  coneCountQuery,
  CONES,
  csvOf,
  keyedItems,
  literalQuery,
  LITERALS,
  ndjsonOf,
  numberedItems,
  positions,
  probeQuery,
  range,
  windowQuery,
  WINDOWS,
} from '../../bench/fairness/workloads.js';
import { mapByClients } from '../../bench/live/clients.js';
import { userOf } from '../access/support.js';
import type { Api } from '../support/api.js';
import { eventually, scratchFolder } from '../support/command.js';
import { coneCounts, expectComputing, linesOf, storedResults, Victim, type SharedHub } from './support.js';

const SLOWED = { state: 'running', slowed: expect.any(String), warnings: [] };
/** Their counts take several minutes, so that no check can pass by waiting for their end. */
const ENDLESS_ITEMS = 5 * CONES.items;

/** What one owner with only the scope "subscribe" can ask for, and that another owner is served all the same. */
export function fairnessContract(hubOf: () => SharedHub) {
  const rows = catalogRows();
  let hub: SharedHub;
  let admin: Api;
  let abuser: Api;
  let bystander: Api;

  const list = async () => (await abuser.ok('GET', '/v1/subscriptions?limit=1000')).items;
  const get = (id: string) => abuser.ok('GET', `/v1/subscriptions/${id}`);
  const remove = (id: string) => abuser.ok('DELETE', `/v1/subscriptions/${id}`);

  async function removeAll(ids: string[]) {
    for (const id of ids) await remove(id);
  }

  async function publishPositions(stream: string, count: number) {
    const items = positions(count, 815);
    for (let first = 0; first < count; first += CONES.items)
      await admin.publish(stream, ndjsonOf(items.slice(first, first + CONES.items)));
    return items;
  }

  beforeAll(async () => {
    hub = hubOf();
    ({ admin } = hub);
    abuser = await userOf(admin, 'abuser', ['subscribe']);
    bystander = await userOf(admin, 'victim', ['subscribe']);
    await abuser.ok('PUT', '/v1/catalogs/stars', csvOf(rows), { 'content-type': 'text/csv' });
  });

  afterEach(async () => removeAll((await list()).map(({ id }: { id: string }) => id)));

  test("windows that pass their owner's share of memory fail, and the hub survives them, also after a restart", async () => {
    const victim = await Victim.on('keys', admin, bystander);
    const modest = await bystander.subscribe(windowQuery('keys', 0).replace('[v >= 0]', '[id < 100]'));
    const ids = await mapByClients(range(WINDOWS.count), (index) => abuser.subscribe(windowQuery('keys', index)));
    const settled = () =>
      eventually(async () => {
        const all: { id: string; state: string; reason?: string; lag: number }[] = await list();
        expect(all.filter(({ state, lag }) => state !== 'failed' && lag > 0)).toHaveLength(0);
        return all.filter(({ state }) => state === 'failed');
      }, 240_000);

    await admin.publish('keys', keyedItems());
    await victim.expectServed();
    const failed = await settled();
    expect(failed.length).toBeGreaterThan(0);
    for (const { reason } of failed) expect(reason).toMatch(/memory/);

    await hub.restart();
    await victim.expectServed();
    expect((await settled()).map(({ id }) => id)).toEqual(expect.arrayContaining(failed.map(({ id }) => id)));

    // One of them alone fits. With the item that it had, the key 0 fills each window once.
    const [{ id: kept }] = failed;
    const size = WINDOWS.smallestSize + ids.indexOf(kept);
    await removeAll(ids.filter((id) => id !== kept));
    await abuser.ok('POST', `/v1/subscriptions/${kept}/resume`);
    await admin.publish('keys', ndjsonOf(range(size - 1).map(() => ({ id: 0, v: 2 }))));
    const { usage } = await abuser.reaches(kept, { state: 'running', lag: 0, emitted: 1 });
    expect(await storedResults(abuser, kept)).toBe(ndjsonOf([{ sum: 1 + 2 * (size - 1) }]));
    expect(usage.memoryBytes).toBeGreaterThan(8 * WINDOWS.keys);
    await abuser.shows('/v1/tokens/self', { usage: { memoryBytes: usage.memoryBytes } });
    await bystander.reaches(modest, { state: 'running', lag: 0 });
    const sums = range(Math.floor(size / WINDOWS.smallestSize)).map((n) => ({
      sum: 2 * WINDOWS.smallestSize - (n === 0 ? 1 : 0),
    }));
    expect(await storedResults(bystander, modest)).toBe(ndjsonOf(sums));
  }, 400_000);

  test('a costly query slows only itself, and stops when it is paused or deleted', async () => {
    const victim = await Victim.on('cones', admin, bystander);
    const id = await abuser.subscribe(coneCountQuery('cones', 'stars'));
    await abuser.reaches(id, { state: 'running' });
    await publishPositions('cones', ENDLESS_ITEMS);
    await victim.expectServed();
    expect((await get(id)).seen).toBeLessThan(CONES.items);
    await abuser.reaches(id, SLOWED);
    await victim.expectServed();
    await expectComputing(hub, true);

    expect(await abuser.ok('POST', `/v1/subscriptions/${id}/pause`)).toMatchObject({ state: 'paused' });
    await expectComputing(hub, false);
    await abuser.ok('POST', `/v1/subscriptions/${id}/resume`);
    await expectComputing(hub, true);
    await victim.expectServed();
    expect((await get(id)).seen).toBeLessThan(CONES.items);
    await remove(id);
    await expectComputing(hub, false);
  });

  test('a costly query that is left to finish has exact results, and its time is metered', async () => {
    const victim = await Victim.on('few_cones', admin, bystander);
    const id = await abuser.subscribe(coneCountQuery('few_cones', 'stars'));
    const items = await publishPositions('few_cones', 150);
    await victim.expectServed();
    await admin.ok('POST', '/v1/streams/few_cones/end');
    expect(await abuser.results(id)).toBe(ndjsonOf(coneCounts(items, rows)));
    const { usage } = await abuser.reaches(id, { state: 'ended' });
    expect(usage.cpuSeconds).toBeGreaterThan(0);
    await abuser.shows('/v1/tokens/self', { usage: { cpuSeconds: usage.cpuSeconds } });
  });

  test('a costly replay holds up neither live subscriptions, nor those that are made or resumed meanwhile', async () => {
    const victim = await Victim.on('replayed', admin, bystander);
    await publishPositions('replayed', CONES.items);
    const resumed = await bystander.subscribe(probeQuery('replayed'));
    await bystander.ok('POST', `/v1/subscriptions/${resumed}/pause`);
    await publishPositions('replayed', ENDLESS_ITEMS);
    await victim.expectServed();

    const id = await abuser.subscribe(coneCountQuery('replayed', 'stars'), { from: 'start' });
    await expectComputing(hub, true);
    await bystander.ok('POST', `/v1/subscriptions/${resumed}/resume`);
    const replaying = await bystander.subscribe(probeQuery('replayed'), { from: 'start' });
    const live = await bystander.subscribe(probeQuery('replayed'));
    await victim.expectServed();
    await victim.expectResults(resumed, 1);
    await victim.expectResults(replaying, 0);
    await victim.expectResults(live, 2);
    expect((await abuser.reaches(id, SLOWED)).seen).toBeLessThan(CONES.items);
    await remove(id);
    await expectComputing(hub, false);
  });

  test('subscriptions with large results hold up nobody, and stop at the quota with none missing', async () => {
    const victim = await Victim.on('literals', admin, bystander);
    const owner = await userOf(admin, 'verbose', ['subscribe'], { resultGigabytes: 0.02 });
    const ids = await mapByClients(range(LITERALS.count), (index) => owner.subscribe(literalQuery('literals', index)));
    await admin.publish('literals', numberedItems(LITERALS.items));
    await victim.expectServed();

    for (const id of ids)
      await owner.reaches(id, { state: 'paused', reason: expect.stringContaining('"resultGigabytes"') });
    await expectComputing(hub, false);
    const all = await Promise.all(ids.map((id) => owner.ok('GET', `/v1/subscriptions/${id}`)));
    expect(all.reduce((sum, { emitted }) => sum + emitted, 0)).toBeLessThan(LITERALS.count * LITERALS.items);
    const index = all.findIndex(({ emitted }) => emitted > 0);
    const numbers = [];
    for await (const line of linesOf(owner, ids[index])) {
      const { n, text } = JSON.parse(line);
      expect(text === `${LITERALS.text}${index}`).toBe(true);
      numbers.push(n);
    }
    expect(numbers).toEqual(range(all[index].emitted));
    await victim.expectServed();
    for (const id of ids) await owner.ok('DELETE', `/v1/subscriptions/${id}`);
  });

  test('requests are answered while whole alerts are read as XML and NDJSON', async () => {
    const count = 12;
    const victim = await Victim.on('alerts', admin, bystander);
    const file = join(scratchFolder(), 'alerts.avro');
    await writeAlerts(file, count, ALERTS.historyMax);
    const id = await abuser.subscribe(alertQuery('alerts'));
    await admin.ok('POST', '/v1/streams/alerts/items', readFileSync(file), { 'content-type': 'application/avro' });
    await abuser.reaches(id, { emitted: count });
    await expectComputing(hub, false);

    // One download as NDJSON is over too soon to overlap the other owner's requests, so it is repeated until they are done.
    let lines: string[] = [];
    let xmlItems = 0;
    let isServed = false;
    const readNdjson = async () => {
      while (!isServed) {
        lines = [];
        for await (const line of linesOf(abuser, id)) lines.push(line);
      }
    };
    const readXml = async () => {
      for await (const line of linesOf(abuser, id, 'xml')) if (line.includes('<objectId>')) xmlItems++;
    };
    const serve = async () => {
      await expectComputing(hub, true);
      await victim.expectServed();
      expect(xmlItems).toBeLessThan(count);
    };
    await Promise.all([readNdjson(), readXml(), serve().finally(() => (isServed = true))]);
    expect(xmlItems).toBe(count);

    const expected = [];
    for await (const alert of createReadStream(file).pipe(new streams.BlockDecoder())) expected.push(outlineOf(alert));
    expect(lines.map((line) => outlineOf(JSON.parse(line)))).toEqual(expected);
  });

  test("backtests in a loop leave room for another owner's", async () => {
    const victim = await Victim.on('tested', admin, bystander);
    await publishPositions('tested', ENDLESS_ITEMS);
    const stop = new AbortController();
    const statuses: number[] = [];
    const loop = async () => {
      while (!stop.signal.aborted) {
        const response = await fetch(`${abuser.url}/v1/backtest`, {
          method: 'POST',
          headers: { authorization: `Bearer ${abuser.token}`, 'content-type': 'application/json' },
          body: JSON.stringify({ query: coneCountQuery('tested', 'stars'), items: ENDLESS_ITEMS }),
          signal: stop.signal,
        });
        await response.text();
        statuses.push(response.status);
        await setTimeout(200);
      }
    };
    const loops = Promise.allSettled(range(16).map(loop));
    try {
      // The abuser has all that one owner can get.
      await eventually(() => expect(statuses).toContain(429));
      await victim.expectServed();
      for (let round = 0; round < 3; round++) {
        const { sample, complete } = await bystander.ok('POST', '/v1/backtest', { query: probeQuery('tested_other') });
        expect({ complete, results: `${sample.join('\n')}\n` }).toEqual({ complete: true, results: victim.expected() });
      }
      expect(new Set(statuses)).toEqual(new Set([429]));
    } finally {
      stop.abort();
      await loops;
    }
  });
}

/** The values of an alert that JSON keeps exactly, from its first field to its last. */
function outlineOf({
  objectId,
  candidate,
  prv_candidates,
  cutoutDifference,
}: Alert & { cutoutDifference: { stampData: Buffer | string } }) {
  const { stampData } = cutoutDifference;
  const stamp = createHash('sha256').update(
    typeof stampData === 'string' ? Buffer.from(stampData, 'base64') : stampData,
  );
  return [objectId, candidate.ra, prv_candidates.map(({ dec }) => dec).join(), stamp.digest('hex')];
}
