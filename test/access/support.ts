import { Api, serve } from '../support/api.js';
import { scratchFolder, starglobe } from '../support/command.js';

export const OPERATOR_TOKEN = 'the-operator-has-this';

export async function guardedHub(args: string[] = [], data = scratchFolder(), env = {}) {
  const { api, command } = await serve(data, args, { ...env, STARGLOBE_TOKEN: OPERATOR_TOKEN });
  return { admin: new Api(api.url, OPERATOR_TOKEN), command, data };
}

export async function userOf(admin: Api, owner: string, scopes: string[], quotas: object = {}) {
  const { id, token } = await admin.ok('POST', '/v1/tokens', { owner, scopes, quotas });
  return Object.assign(new Api(admin.url, token), { id: id as string });
}

/** Runs a command with this user's token. */
export function cli({ url, token }: Api, ...args: string[]) {
  return starglobe(args, '', { STARGLOBE_URL: url, STARGLOBE_TOKEN: token });
}

interface Route {
  method: string;
  path: string;
  /** Any one of them. */
  scopes: string[];
}

export async function routesOf(api: Api): Promise<Route[]> {
  const { paths } = await api.ok('GET', '/openapi.json');
  return Object.entries<Record<string, { description: string }>>(paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, { description }]) => ({
      method: method.toUpperCase(),
      path,
      scopes: /^Needs the scope (.*)\.$/.exec(description)?.[1].split(' or ') ?? [],
    })),
  );
}

/** The status and the reason, as one text. */
export async function refusalOf(api: Api, method: string, path: string, body?: unknown, type?: string) {
  const { status, json } = await api.call(method, path, body, type ? { 'content-type': type } : {});
  return `${status} ${json?.detail}`;
}

/** A response that stays open. `ended` says whether the hub has closed or cut it. */
export async function follow({ url, token }: Api, path: string) {
  const stop = new AbortController();
  const headers = { authorization: `Bearer ${token}`, accept: 'text/event-stream' };
  const response = await fetch(url + path, { headers, signal: stop.signal });
  const followed = { status: response.status, text: '', ended: false, stop: () => stop.abort() };
  const write = (bytes: Uint8Array) => void (followed.text += Buffer.from(bytes).toString());
  const onEnd = () => (followed.ended = true);
  response.body!.pipeTo(new WritableStream({ write })).then(onEnd, onEnd);
  return followed;
}
