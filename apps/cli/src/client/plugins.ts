import { userInfo } from 'node:os';
import type { PluginInfo } from '#control';
import { packFiles, type Plugin } from '#sandbox';
import type { HubClient } from './hub-client.js';

export function defaultPublisher(): string {
  return userInfo().username;
}

export async function publishPlugin(
  hub: HubClient,
  { files }: Plugin,
  publisher = defaultPublisher(),
): Promise<PluginInfo & { isNew: boolean }> {
  const call = { body: await packFiles(files), headers: { 'content-type': 'application/gzip' } };
  const response = await hub.send('POST', `/v1/plugins?${new URLSearchParams({ publisher }).toString()}`, call);
  return { ...((await hub.reaching(response.json())) as PluginInfo), isNew: response.status === 201 };
}
