import { HubClient, type ClientOptions } from '../client/hub-client.js';
import { deleteLink, getNetwork, putCapacity, putLink, type LinkEnds } from '../client/network.js';
import { print } from '../terminal/print.js';
import { formatBytes, formatCount, tabulate } from '../terminal/table.js';

interface LinkOptions extends ClientOptions {
  readonly bandwidth?: number;
  readonly both?: boolean;
}

function directions(from: string, to: string, { both }: LinkOptions): LinkEnds[] {
  const forward = { from, to };
  return both ? [forward, { from: to, to: from }] : [forward];
}

export async function showNetwork(options: ClientOptions): Promise<void> {
  const { peers, links } = await getNetwork(new HubClient(options));
  const perSecond = (bytes: number): string => `${formatBytes(bytes)}/s`;
  const peerRows = peers.map(({ id, state, capacity, estimatedLoad, load, brokers = '' }) => [
    id,
    state,
    String(capacity ?? 'any'),
    formatCount(estimatedLoad),
    formatCount(load),
    brokers,
  ]);
  const linkRows = links.map(({ from, to, bandwidth, estimatedBytes, measured, carried }) => [
    `${from} -> ${to}`,
    bandwidth === null ? 'any' : perSecond(bandwidth),
    perSecond(estimatedBytes),
    perSecond(measured.bytes),
    formatBytes(carried.bytes),
  ]);
  await print(tabulate([['PEER', 'STATE', 'CORES', 'ESTIMATED', 'BUSY', 'OWN BROKERS'], ...peerRows]));
  await print(
    links.length === 0
      ? '\nNo links are declared, so the peers form a full mesh.\n'
      : `\n${tabulate([['LINK', 'BANDWIDTH', 'ESTIMATED', 'MEASURED', 'CARRIED'], ...linkRows])}`,
  );
}

export async function link(from: string, to: string, options: LinkOptions): Promise<void> {
  for (const ends of directions(from, to, options))
    await putLink(new HubClient(options), ends, options.bandwidth ?? null);
}

export async function unlink(from: string, to: string, options: LinkOptions): Promise<void> {
  for (const ends of directions(from, to, options)) await deleteLink(new HubClient(options), ends);
}

export function setCapacity(peer: string, cores: number | undefined, options: ClientOptions): Promise<void> {
  return putCapacity(new HubClient(options), peer, cores ?? null);
}
