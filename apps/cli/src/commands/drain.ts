import { pollUntil } from '#common';
import type { NetworkAnswer } from '../../../gateway/src/schemas/network-schemas.js';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { CommandError } from '../exit.js';
import { say } from '../terminal/report.js';

const POLLING = { everyMs: 200, timeoutMs: 60_000 };

/** Returns once the peer's pipelines run elsewhere, so that stopping the peer delays no results. */
export async function drain(peer: string, options: ClientOptions): Promise<void> {
  const hub = new HubClient(options);
  const pipelines = async (method: string, path: string): Promise<NetworkAnswer['pipelines']> =>
    (await hub.ask<NetworkAnswer>(method, path)).pipelines;
  const own = (await pipelines('GET', '/v1/network')).filter((pipeline) => pipeline.peer === peer).map(({ id }) => id);
  const afterDrain = await pipelines('POST', route`/v1/network/peers/${peer}/drain`);
  const stuck = afterDrain.find((pipeline) => pipeline.peer === peer);
  if (stuck)
    throw new CommandError(
      `No other peer can take the queries on "${stuck.stream}". They stay on "${peer}" until one can.`,
    );
  const areAllRunning = async (): Promise<boolean> =>
    (await pipelines('GET', '/v1/network')).every(({ id, running }) => running || !own.includes(id));
  if (!(await pollUntil(areAllRunning, POLLING)))
    throw new CommandError(`The pipelines of "${peer}" have moved, but not all of them run yet. See /v1/network.`);
  say(`The peer "${peer}" is drained.`);
}
