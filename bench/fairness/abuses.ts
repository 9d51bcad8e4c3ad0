import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { writeAlerts } from '../alerts/made-up-alerts.js';
import type { Hub } from '../hub-processes.js';
import { mapByClients } from '../live/clients.js';
import * as workloads from './workloads.js';

const { ALERTS, CONES, LITERALS, WINDOWS, range } = workloads;
export const CATALOG = 'stars';
const NDJSON = 'application/x-ndjson';
const BACKTEST_LOOPS = 16;
const POLL_MS = 500;
const RETRY_MS = 100;

export interface Stage {
  readonly admin: Hub;
  readonly abuser: Hub;
  /** A third owner, who is neither the abuser nor the owner whose waits are measured. */
  readonly newcomer: Hub;
  readonly stream: string;
  readonly folder: string;
}

/** Puts its load on the hub, until that is worked off or `signal` is aborted. */
type Load = (signal: AbortSignal) => Promise<unknown>;

export interface Abuse {
  readonly name: string;
  /** The longest time for which the abuse is watched. */
  readonly seconds: number;
  /** The other owner runs backtests too. */
  readonly hasBacktests?: boolean;
  /** Prepares the abuse. This part is not timed. */
  prepare(stage: Stage): Promise<Load>;
}

export interface Status {
  readonly id: string;
  readonly state: string;
  readonly lag: number;
}

export async function subscriptionsOf(user: Hub): Promise<Status[]> {
  return (await user.call<{ items: Status[] }>('GET', '/v1/subscriptions?limit=1000')).items;
}

/** Publishes the items, and waits until each of the abuser's subscriptions has read them or has been stopped. */
function publishing({ admin, abuser, stream }: Stage, items: string, count: number): Load {
  // The probes keep a few items ahead of any subscription.
  const isWorking = ({ state, lag }: Status): boolean => state !== 'failed' && state !== 'paused' && lag > count / 100;
  return async (signal) => {
    await admin.publish(stream, NDJSON, items);
    do await setTimeout(POLL_MS);
    while (!signal.aborted && (await subscriptionsOf(abuser)).some(isWorking));
  };
}

function positionItems(): string {
  return workloads.ndjsonOf(workloads.positions(CONES.items, 815));
}

async function readToEnd(user: Hub, method: string, path: string, signal: AbortSignal, body?: object): Promise<void> {
  const response = await user.open(method, path, { 'content-type': 'application/json' }, JSON.stringify(body), signal);
  await finished(response.resume());
}

const windows: Abuse = {
  name: `${WINDOWS.count} keyed windows and ${WINDOWS.keys.toLocaleString('en')} keys`,
  seconds: 180,
  async prepare(stage) {
    await mapByClients(range(WINDOWS.count), (index) =>
      stage.abuser.subscribe(workloads.windowQuery(stage.stream, index)),
    );
    return publishing(stage, workloads.keyedItems(), WINDOWS.keys);
  },
};

const cones: Abuse = {
  name: `counts in cones of ${CONES.radiusDegrees}°`,
  seconds: 20,
  async prepare(stage) {
    await stage.abuser.subscribe(workloads.coneCountQuery(stage.stream, CATALOG));
    return publishing(stage, positionItems(), CONES.items);
  },
};

const replay: Abuse = {
  name: 'a costly replay while others subscribe and resume',
  seconds: 20,
  async prepare({ admin, abuser, newcomer, stream }) {
    await admin.publish(stream, NDJSON, positionItems());
    const resumed = await newcomer.subscribe(workloads.probeQuery(stream));
    return async (signal) => {
      await abuser.subscribe(workloads.coneCountQuery(stream, CATALOG), 'start');
      for (let round = 0; !signal.aborted; round++) {
        await newcomer.call('POST', `/v1/subscriptions/${resumed}/pause`);
        await setTimeout(POLL_MS);
        await newcomer.subscribe(workloads.probeQuery(stream), round % 2 === 0 ? 'now' : 'start');
        await newcomer.call('POST', `/v1/subscriptions/${resumed}/resume`);
        await setTimeout(POLL_MS);
      }
    };
  },
};

const literals: Abuse = {
  name: `${LITERALS.count} subscriptions with results of ${LITERALS.text.length / 1000} kB`,
  seconds: 180,
  async prepare(stage) {
    await mapByClients(range(LITERALS.count), (index) =>
      stage.abuser.subscribe(workloads.literalQuery(stage.stream, index)),
    );
    return publishing(stage, workloads.numberedItems(LITERALS.items), LITERALS.items);
  },
};

const alerts: Abuse = {
  name: 'whole alerts read as NDJSON',
  seconds: 20,
  async prepare({ admin, abuser, stream, folder }) {
    const file = join(folder, 'alerts.avro');
    await writeAlerts(file, ALERTS.count, ALERTS.historyMax);
    const path = `/v1/subscriptions/${await abuser.subscribe(workloads.alertQuery(stream))}`;
    await admin.publish(stream, 'application/avro', readFileSync(file));
    while ((await abuser.call<{ emitted: number }>('GET', path)).emitted < ALERTS.count) await setTimeout(POLL_MS);
    const read = (signal: AbortSignal): Promise<void> =>
      readToEnd(abuser, 'GET', `${path}/results?format=ndjson`, signal).catch((error: unknown) => {
        if (!signal.aborted) throw error;
      });
    return (signal) => Promise.all(range(ALERTS.readers).map(() => read(signal)));
  },
};

const backtests: Abuse = {
  name: 'backtests in a loop',
  seconds: 30,
  hasBacktests: true,
  async prepare({ admin, abuser, stream }) {
    await admin.publish(stream, NDJSON, positionItems());
    const request = { query: workloads.coneCountQuery(stream, CATALOG), items: 2 * CONES.items };
    const loop = async (signal: AbortSignal): Promise<void> => {
      while (!signal.aborted)
        await readToEnd(abuser, 'POST', '/v1/backtest', signal, request).catch((error: Error) => {
          if (!signal.aborted && !error.message.includes('"status":429')) throw error;
          return setTimeout(RETRY_MS);
        });
    };
    return (signal) => Promise.all(range(BACKTEST_LOOPS).map(() => loop(signal)));
  },
};

export const ABUSES = [windows, cones, replay, literals, alerts, backtests];
