import { userInfo } from 'node:os';
import type { PluginInfo } from '#control';
import { packFiles, type Plugin } from '#sandbox';
import type { HubClient } from './hub-client.js';
import { privacyParameters, type PrivacyOptions } from './privacy.js';

export function defaultPublisher(): string {
  return userInfo().username;
}

export async function publishPlugin(
  hub: HubClient,
  { files }: Plugin,
  { publisher = defaultPublisher(), ...privacy }: PrivacyOptions & { readonly publisher?: string } = {},
): Promise<PluginInfo & { isNew: boolean }> {
  const call = { body: await packFiles(files), headers: { 'content-type': 'application/gzip' } };
  const query = new URLSearchParams({ publisher, ...privacyParameters(privacy) });
  const response = await hub.send('POST', `/v1/plugins?${query.toString()}`, call);
  return { ...((await hub.orOutage(response.json())) as PluginInfo), isNew: response.status === 201 };
}
