import { mayMail, parseDatabaseUrl, Reach, TargetRefused, whyNotMailed } from '#connectors';
import { Refusal, type Delivery, type Source } from '#control';
import { compileItemPath } from '#query';
import { checking } from '../checking.js';
import type { OptimizerSettings } from '../optimizer-settings.js';
import { pathsOf } from './delivery-names.js';

type Settings = Pick<OptimizerSettings, 'allowedTargets' | 'mail'>;

function checkPath(member: string, path: string | undefined): void {
  if (path !== undefined) checking(member, () => compileItemPath(path), `"${member}": `);
}

/** For a quick answer. The peer checks again whenever it connects. */
export async function checkHost(member: string, host: string, { allowedTargets }: Settings): Promise<void> {
  await new Reach(allowedTargets).addressesOf(host).catch((error: unknown) => {
    throw error instanceof TargetRefused ? new Refusal(400, `"${member}": ${error.message}.`) : error;
  });
}

function hostsOf(source: Source): (readonly [member: string, host: string])[] {
  if (source.type === 'folder') return [];
  if (source.type === 'postgres') return [['url', parseDatabaseUrl(source.url).host]];
  const urls = Object.entries({ registry: source.registry, 'login.tokenUrl': source.login?.tokenUrl });
  return [
    ...source.brokers.map((broker) => ['brokers', broker.slice(0, broker.lastIndexOf(':'))] as const),
    ...urls.flatMap(([member, url]) => (url === undefined ? [] : [[member, new URL(url).hostname] as const])),
  ];
}

export async function checkSource(source: Source, settings: Settings): Promise<void> {
  checkPath('once.key', source.once?.key);
  for (const [member, host] of hostsOf(source)) await checkHost(member, host, settings);
}

function checkRecipients(addresses: readonly string[], { mail }: Settings): void {
  if (!mail) throw new Refusal(409, 'This hub sends no e-mail. Its operator can give it --smtp and --mail-from.');
  const barred = addresses.find((address) => !mayMail(address, mail.allowed ?? []));
  if (barred !== undefined) throw new Refusal(400, `"to": ${whyNotMailed(barred)}.`);
}

export async function checkDelivery(delivery: Delivery, settings: Settings): Promise<void> {
  for (const { member, path } of pathsOf(delivery)) checkPath(member, path);
  if (delivery.type === 'webhook') await checkHost('url', new URL(delivery.url).hostname, settings);
  if (delivery.type === 'email') checkRecipients(delivery.to, settings);
}
