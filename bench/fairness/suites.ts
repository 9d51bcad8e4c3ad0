import { setMaxListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { memoryBytesOf } from '../../apps/cli/src/roles/memory.js';
import { watchMemory, withCluster, withEmbeddedHub, type Hub } from '../hub-processes.js';
import { mapByClients } from '../live/clients.js';
import { labelled, type Row, type Suite } from '../suite.js';
import { ABUSES, CATALOG, subscriptionsOf, type Abuse, type Stage } from './abuses.js';
import { areComputing } from './activity.js';
import { requestProbe, StreamProbe, worstWaitMs, type Probe } from './probes.js';
import { catalogRows, csvOf, probeQuery } from './workloads.js';

const WAIT_MS_TARGET = 1000;
const STOP_MS_MAX = 120_000;

async function unsubscribe(user: Hub, ids: readonly { readonly id: string }[]): Promise<void> {
  await mapByClients(ids, ({ id }) => user.call('DELETE', `/v1/subscriptions/${id}`));
}

/** Times the removal, from the first DELETE until the hub is at rest. */
async function stoppingMs({ roles }: Hub, abuser: Hub): Promise<number> {
  const pids = [...roles.values()].flatMap(({ pid }) => pid ?? []);
  const subscriptions = await subscriptionsOf(abuser);
  const startMs = performance.now();
  await unsubscribe(abuser, subscriptions);
  for (;;) {
    const elapsedMs = performance.now() - startMs;
    if (elapsedMs > STOP_MS_MAX || !(await areComputing(pids))) return elapsedMs;
  }
}

/** The worst wait of each probe while the load lasts. */
async function waitsUnder(
  load: (signal: AbortSignal) => Promise<unknown>,
  seconds: number,
  probes: Readonly<Record<string, Probe>>,
): Promise<{ name: string; ms: number }[]> {
  const done = new AbortController();
  const { signal } = done;
  void setTimeout(1000 * seconds, undefined, { ref: false }).then(() => done.abort());
  setMaxListeners(0, signal);
  const waits = Object.entries(probes).map(async ([name, probe]) => ({ name, ms: await worstWaitMs(probe, signal) }));
  const [measured] = await Promise.all([Promise.all(waits), load(signal).finally(() => done.abort())]);
  return measured;
}

async function measureAbuse(hub: Hub, abuse: Abuse, stage: Stage, victim: Hub): Promise<Row[]> {
  const { admin, abuser, newcomer, stream } = stage;
  const same = await StreamProbe.open(admin, victim, stream);
  const other = await StreamProbe.open(admin, victim, `${stream}_other`);
  const backtest = requestProbe(victim, 'POST', '/v1/backtest', { query: probeQuery(`${stream}_other`) });
  const probes = {
    'same stream': same.probe,
    'another stream': other.probe,
    request: requestProbe(victim, 'GET', '/v1/streams'),
    ...(abuse.hasBacktests && { backtest }),
  };
  const load = await abuse.prepare(stage);
  const memory = watchMemory(hub);
  const waits = await waitsUnder(load, abuse.seconds, probes);
  const peaks = memory.stop().byRole;
  const stopMs = await stoppingMs(hub, abuser);
  await Promise.all([same.close(), other.close()]);
  for (const user of [victim, newcomer]) await unsubscribe(user, await subscriptionsOf(user));

  const budget = memoryBytesOf({}) / 1e6;
  return [
    {
      work: `${abuse.name}: another owner's worst wait`,
      figure: waits.map(({ name, ms }) => `${name} ${ms.toFixed(0)} ms`).join(', '),
      target: { claim: `under ${WAIT_MS_TARGET / 1000} s`, isMet: waits.every(({ ms }) => ms < WAIT_MS_TARGET) },
    },
    {
      work: 'the peak memory meanwhile',
      figure: [...peaks].map(([name, megabytes]) => `${name} ${megabytes.toFixed(0)} MB`).join(', '),
      target: { claim: `${budget.toFixed(0)} MB each`, isMet: [...peaks.values()].every((own) => own <= budget) },
    },
    {
      work: 'from deleting its subscriptions and hanging up until the work has stopped',
      figure: `${stopMs.toFixed(0)} ms`,
    },
  ];
}

async function measureHub(hub: Hub, folder: string): Promise<Row[]> {
  const admin = await hub.addUser('admin', 'admin');
  const abuser = await admin.addUser('abuser', 'subscribe');
  const victim = await admin.addUser('victim', 'subscribe');
  const newcomer = await admin.addUser('newcomer', 'subscribe');
  (await abuser.open('PUT', `/v1/catalogs/${CATALOG}`, { 'content-type': 'text/csv' }, csvOf(catalogRows()))).resume();
  const rows: Row[] = [];
  for (const [index, abuse] of ABUSES.entries())
    rows.push(
      ...(await measureAbuse(hub, abuse, { admin, abuser, newcomer, folder, stream: `abused${index}` }, victim)),
    );
  return rows;
}

export const fairnessEmbedded: Suite = (folder) =>
  withEmbeddedHub(folder, async (hub) => labelled('`serve`', await measureHub(hub, folder)));

/** The hub has one peer, so that all subscriptions compete there. */
export const fairnessOnKafka: Suite = (folder) =>
  withCluster(folder, ['a'], async (hub) => labelled('On Kafka', await measureHub(hub, folder)));
