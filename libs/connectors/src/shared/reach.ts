import { promises as dns, type LookupAddress } from 'node:dns';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import type { Fetch } from '#kafka';

const ANSWER_BYTES_MAX = 8 * 2 ** 20;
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
  '2002::/16',
  'fc00::/7',
  'fe80::/9',
  'ff00::/8',
];

export const EVERYWHERE = ['0.0.0.0/0', '::/0'];

/** Is thrown for a host that is unknown, or that the operator has not allowed. */
export class TargetRefused extends Error {}

/** A host, and the member of a connector's definition that names it. */
export type NamedHost = readonly [member: string, host: string];

interface Call {
  readonly method?: string;
  readonly headers: Record<string, string>;
  readonly body?: Buffer | string;
  readonly signal: AbortSignal;
}

/** Whether a text is an IP address, or a range of them as ADDRESS/BITS. */
export function isRange(text: string): boolean {
  const [, address = '', bits = '0'] = /^([^/%]+)(?:\/(\d+))?$/.exec(text) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 6 ? 128 : 32);
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

/** A BlockList checks IPv4-mapped addresses against its IPv4 ranges. */
function listOf(ranges: readonly string[]): BlockList {
  const list = new BlockList();
  for (const [address, bits] of ranges.map((range) => range.split('/'))) {
    if (bits) list.addSubnet(address, Number(bits), familyOf(address));
    else list.addAddress(address, familyOf(address));
  }
  return list;
}

const privateAddresses = listOf(PRIVATE_RANGES);

/**
 * Makes all connections to hosts that users name, and refuses private addresses unless the operator allows them. A
 * connection goes to the very addresses that were checked, so a name can't change its address in between.
 */
export class Reach {
  readonly #allowed: BlockList;

  constructor(allowedRanges: readonly string[]) {
    this.#allowed = listOf(allowedRanges);
  }

  allows(address: string): boolean {
    const family = familyOf(address);
    return !privateAddresses.check(address, family) || this.#allowed.check(address, family);
  }

  /** Returns the allowed addresses of a host. Throws a TargetRefused if there are none. */
  async addressesOf(host: string): Promise<LookupAddress[]> {
    const addresses = await dns.lookup(host.replace(/^\[|\]$/g, ''), { all: true }).catch(() => {
      throw new TargetRefused(`the host "${host}" is unknown`);
    });
    const allowed = addresses.filter(({ address }) => this.allows(address));
    if (allowed.length > 0) return allowed;
    throw new TargetRefused(
      `the host "${host}" has a loopback or private address. The hub needs --allow-private-targets or --allow-target for that`,
    );
  }

  readonly locate = async (host: string): Promise<LookupFunction> => {
    const addresses = await this.addressesOf(host);
    return (_, { all }, answer) =>
      process.nextTick(() => (all ? answer(null, addresses) : answer(null, addresses[0].address, addresses[0].family)));
  };

  /** Makes an HTTP request, and follows no redirect. */
  async call(url: string, { body, ...options }: Call): Promise<IncomingMessage> {
    const target = new URL(url);
    const lookup = await this.locate(target.hostname);
    return new Promise((resolve, reject) => {
      (target.protocol === 'https:' ? https : http)
        .request(target, { ...options, lookup }, resolve)
        .on('error', (error: NodeJS.ErrnoException) => {
          const cause = options.signal.aborted ? 'no answer came in time' : (error.code ?? error.message);
          reject(new Error(`${target.host} can't be reached (${cause})`));
        })
        .end(body);
    });
  }

  readonly fetch: Fetch = async (url, request) => {
    const answer = await this.call(url, request);
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of answer as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > ANSWER_BYTES_MAX) throw new Error(`${new URL(url).host} answers with too much`);
      chunks.push(chunk);
    }
    return new Response(size > 0 ? Buffer.concat(chunks) : null, { status: answer.statusCode });
  };
}
