import type { NetworkAnswer } from '../../../gateway/src/schemas/network-schemas.js';
import { route, type HubClient } from './hub-client.js';

export type LinkEnds = Readonly<Record<'from' | 'to', string>>;

export function getNetwork(hub: HubClient): Promise<NetworkAnswer> {
  return hub.ask('GET', '/v1/network');
}

export async function putLink(hub: HubClient, { from, to }: LinkEnds, bandwidth: number | null): Promise<void> {
  await hub.send('PUT', route`/v1/network/links/${from}/${to}`, { json: { bandwidth } });
}

export async function deleteLink(hub: HubClient, { from, to }: LinkEnds): Promise<void> {
  await hub.send('DELETE', route`/v1/network/links/${from}/${to}`);
}

export async function putCapacity(hub: HubClient, peer: string, capacity: number | null): Promise<void> {
  await hub.send('PUT', route`/v1/network/peers/${peer}`, { json: { capacity } });
}
