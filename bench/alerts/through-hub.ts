import { createReadStream, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { streams } from 'avsc';
import { cpuSeconds, succeed, withCluster, type Hub } from '../hub-processes.js';
import { mapByClients } from '../live/clients.js';
import { Follower } from '../live/follower.js';
import type { Row, Suite } from '../suite.js';
import { generateFilters, type Filter } from './filters.js';
import { writeAlerts, type Alert } from './made-up-alerts.js';

/** The file is published once to warm the hub up, and then this often at one go. */
const ALERTS = { inFile: 4000, passes: 3 };
/** Two counts tell what an alert costs from what its filters do. */
const FILTERS = [10, 1000];

function queryOf(condition: string): string {
  return `for $a in stream("alerts")[${condition}] return <alert>{$a/objectId}{$a/candidate/jd}</alert>`;
}

/** For each filter the times of its alerts, by avsc. */
async function expectedTimes(file: string, filters: readonly Filter[]): Promise<{ times: number[][]; last: string }> {
  const found = { times: filters.map((): number[] => []), last: '' };
  for await (const alert of createReadStream(file).pipe(new streams.BlockDecoder()) as AsyncIterable<Alert>) {
    filters.forEach(({ passes }, n) => passes(alert) && found.times[n].push(alert.candidate.jd));
    found.last = alert.objectId;
  }
  return found;
}

/** One peer stores the results of all subscriptions together, so those of the last alert mark the end. */
async function measureHub(hub: Hub, file: string, filters: readonly Filter[]): Promise<Row> {
  const { times, last } = await expectedTimes(file, filters);
  await hub.call('PUT', '/v1/streams/alerts');
  const ids = await mapByClients(filters, ({ condition }) => hub.subscribe(queryOf(condition)));
  const marker = await hub.subscribe(queryOf(`objectId = "${last}"`));
  const publish = async (passes: number, earlier: number): Promise<void> => {
    const marks = (await Follower.connect(hub, marker, 'jd')).read(earlier + passes);
    await succeed(hub.spawn(['publish', 'alerts', ...Array<string>(passes).fill(file)]));
    await marks;
  };
  await publish(1, 0);
  const [before, startMs] = [[...hub.roles.values()].map(cpuSeconds), performance.now()];
  await publish(ALERTS.passes, 1);
  const [seconds, count] = [(performance.now() - startMs) / 1000, ALERTS.inFile * ALERTS.passes];
  const costs = [...hub.roles].map(
    ([name, role], i) => `${name} ${((1e6 * (cpuSeconds(role) - before[i])) / count).toFixed(0)} µs`,
  );

  await hub.call('POST', '/v1/streams/alerts/end');
  await mapByClients(ids, async (id, n) => {
    const follower = await (await Follower.connect(hub, id, 'jd')).read();
    follower.check(times[n].flatMap((time) => Array<number>(1 + ALERTS.passes).fill(time)));
  });
  const kilobytes = Math.round(statSync(file).size / ALERTS.inFile / 1000);
  return {
    work: `On Kafka, alerts of ${kilobytes} kB from \`publish\` to the stored results of ${filters.length.toLocaleString('en')} filters`,
    figure: `${Math.round(count / seconds).toLocaleString('en')} alerts a second; processor time for each: ${costs.join(', ')}`,
  };
}

export const alertsOnKafka: Suite = async (folder) => {
  const file = join(folder, 'alerts.avro');
  await writeAlerts(file, ALERTS.inFile);
  const rows: Row[] = [];
  for (const count of FILTERS) {
    const measure = (hub: Hub): Promise<Row> => measureHub(hub, file, generateFilters(count));
    const own = join(folder, `${count}`);
    mkdirSync(own);
    rows.push(await withCluster(own, ['a'], measure, 'throughput'));
  }
  return rows;
};
