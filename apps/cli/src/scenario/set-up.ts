import { suggest } from '#common';
import type { StatisticsInfo } from '#control';
import { CHUNK_BYTES, contentTypeOf, declaredSchemaOf, MEGABYTE } from '#formats';
import { ignoreAbsence, route, type HubClient } from '../client/hub-client.js';
import { deleteLink, getNetwork, putCapacity, putLink } from '../client/network.js';
import { CommandError, usageError } from '../exit.js';
import { readFiles } from '../files/input-files.js';
import type { Bandwidth } from '../option-values.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import type { Scenario, ScenarioStream } from './read-scenario.js';

/** The sample is spread over this much of a file's start. */
const SAMPLED_BYTES = 16 * MEGABYTE;
/** The rate, in items a second, that the planner assumes for a stream without pauses. */
const UNPACED_RATE = 10_000;

export interface SetUpOptions {
  readonly bandwidth?: Bandwidth;
  readonly once?: boolean;
}

/** Sends the hub a sample and the rate of a stream. Returns the bytes a second that forwarding it whole takes. */
async function sendStatistics(
  hub: HubClient,
  { name, files, dtd, rate = UNPACED_RATE }: ScenarioStream,
  once: boolean,
): Promise<number> {
  const schema = declaredSchemaOf({ name, schema: dtd }, name);
  for await (const part of readFiles(files, name, { schema, pageBytes: SAMPLED_BYTES })) {
    const [first] = part.documents();
    if (!first) continue;
    const count = Math.min(part.batch.length, first.count);
    const [sample] = part.documents({
      rows: Array.from({ length: count }, (_, i) => Math.floor((i * part.batch.length) / count)),
    });
    // With --once, the items come in large requests, and their rate means nothing.
    const pace = once ? `&batch=${Math.ceil((CHUNK_BYTES * sample.count) / sample.bytes.length)}&live=false` : '';
    const call = { body: sample.bytes, headers: { 'content-type': contentTypeOf(sample.options) } };
    const path = route`/v1/streams/${name}/statistics?rate=${rate}` + pace;
    const { itemsPerSecond, bytesPerItem } = await hub.ask<StatisticsInfo>('PUT', path, call);
    return itemsPerSecond * bytesPerItem;
  }
  throw new CommandError(`${files[0].path}: the stream "${name}" has no items.`);
}

async function requireUnused(hub: HubClient, name: string): Promise<void> {
  if (await hub.ask('GET', route`/v1/streams/${name}`).catch(ignoreAbsence))
    throw new CommandError(`The hub has a stream "${name}" already. A scenario makes its own, and removes them.`);
}

export function checkBandwidth({ streams }: Scenario, { bandwidth }: SetUpOptions): void {
  const names = streams.map(({ name }) => name);
  if (bandwidth?.stream !== undefined && !names.includes(bandwidth.stream))
    throw usageError(`--bandwidth names no stream of the scenario.${suggest(bandwidth.stream, names)}`);
}

/** Gives a hub the scenario's streams, links and capacities. Stopping `undo` takes them back. */
export async function setUpScenario(
  hub: HubClient,
  scenario: Scenario,
  { bandwidth, once = false }: SetUpOptions,
  undo: Lifecycle,
): Promise<void> {
  const { peers, links } = await getNetwork(hub);
  const absent = scenario.peers.find(({ id }) => !peers.some((peer) => peer.id === id && peer.state === 'up'));
  if (absent)
    throw new CommandError(
      `The scenario needs a peer for each vertex. Start one with: starglobe peer --id ${absent.id}`,
    );
  if (links.length > 0)
    throw new CommandError(
      'The hub has links of its own, which the scenario would change. Play it on a hub that has none.',
    );

  const wholeBytes = new Map<string | undefined, number>([[undefined, 1]]);
  for (const stream of scenario.streams) {
    const { name, peer, dtd } = stream;
    await requireUnused(hub, name);
    await hub.ask('PUT', route`/v1/streams/${name}`, { json: { peer, schema: dtd } });
    undo.onStop(() => hub.send('DELETE', route`/v1/streams/${name}`));
    wholeBytes.set(name, await sendStatistics(hub, stream, once));
  }
  for (const link of scenario.links) {
    const chosen = bandwidth && bandwidth.factor * (wholeBytes.get(bandwidth.stream) as number);
    await putLink(hub, link, chosen ?? link.bandwidth);
    undo.onStop(() => deleteLink(hub, link));
  }
  for (const { id, capacity } of scenario.peers) {
    if (capacity === undefined) continue;
    await putCapacity(hub, id, capacity);
    undo.onStop(() => putCapacity(hub, id, peers.find((peer) => peer.id === id)?.capacity ?? null));
  }
}
