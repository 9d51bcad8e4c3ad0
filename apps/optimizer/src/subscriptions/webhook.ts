import { promises as dns, type LookupAddress } from 'node:dns';
import http from 'node:http';
import https from 'node:https';
import { BlockList } from 'node:net';
import { Refusal } from '#control';

const CALL_TIMEOUT_MS = 10_000;
const PRIVATE_RANGES = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '224.0.0.0/3',
  '::/96',
  '64:ff9b::/32',
  'fc00::/7',
  'fe80::/9',
  'ff00::/8',
];

/** It checks IPv4-mapped addresses against the IPv4 ranges. */
const privateAddresses = new BlockList();
for (const [address, bits] of PRIVATE_RANGES.map((range) => range.split('/'))) {
  privateAddresses.addSubnet(address, Number(bits), address.includes(':') ? 'ipv6' : 'ipv4');
}

export function isPrivate({ address, family }: LookupAddress): boolean {
  return privateAddresses.check(address, family === 6 ? 'ipv6' : 'ipv4');
}

async function resolveTarget({ hostname }: URL, allowsPrivate: boolean): Promise<LookupAddress[]> {
  const addresses = await dns.lookup(hostname.replace(/^\[|\]$/g, ''), { all: true }).catch(() => {
    throw new Refusal(400, `The webhook's host "${hostname}" is unknown.`);
  });
  if (allowsPrivate || !addresses.some(isPrivate)) return addresses;
  throw new Refusal(
    400,
    `The webhook's host "${hostname}" has a loopback or private address. The hub needs --allow-private-targets for that.`,
  );
}

export async function checkWebhook(url: string, allowsPrivate: boolean): Promise<void> {
  await resolveTarget(new URL(url), allowsPrivate);
}

/** POSTs JSON to the very addresses that were checked, and follows no redirect. Throws unless the answer is 2xx. */
export async function callWebhook(url: string, key: string, body: object, allowsPrivate: boolean): Promise<void> {
  const target = new URL(url);
  const addresses = await resolveTarget(target, allowsPrivate);
  const status = await new Promise<number>((resolve, reject) => {
    const request = (target.protocol === 'https:' ? https : http).request(target, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'idempotency-key': key },
      agent: false,
      signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
      lookup: (_, { all }, answer) =>
        all ? answer(null, addresses) : answer(null, addresses[0].address, addresses[0].family),
    });
    request.on('response', (response) => resolve(response.destroy().statusCode ?? 0));
    request.on('error', reject).end(JSON.stringify(body));
  });
  if (status < 200 || status > 299) throw new Error(`the webhook answered ${status}`);
}
