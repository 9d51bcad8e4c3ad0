import { Command, eventually } from './command.js';

/** A hub's REST routes, as a user's script would call them. */
export class Api {
  constructor(
    readonly url: string,
    readonly token?: string,
  ) {}

  async call(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
    const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
    const response = await fetch(this.url + path, {
      method,
      headers: {
        ...(body !== undefined && { 'content-type': isRaw ? 'application/x-ndjson' : 'application/json' }),
        ...(this.token && { authorization: `Bearer ${this.token}` }),
        ...headers,
      },
      body: isRaw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const type = response.headers.get('content-type') ?? '';
    return { status: response.status, type, text, json: /[/+]json/.test(type) ? JSON.parse(text) : undefined };
  }

  async ok(method: string, path: string, body?: unknown, headers?: Record<string, string>) {
    const answer = await this.call(method, path, body, headers);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.status} ${answer.text}`);
    return answer.json ?? answer.text;
  }

  async subscribe(query: string, more: object = {}): Promise<string> {
    return (await this.ok('POST', '/v1/subscriptions', { query, ...more })).id;
  }

  publish(stream: string, items: string, key?: string) {
    return this.ok('POST', `/v1/streams/${stream}/items`, items, key === undefined ? {} : { 'idempotency-key': key });
  }

  /** All results, once the stream has ended. */
  results(id: string, format = 'ndjson'): Promise<string> {
    return this.ok('GET', `/v1/subscriptions/${id}/results?format=${format}&follow=true`);
  }

  /** Waits until the subscription has these members. */
  reaches(id: string, expected: object) {
    return this.shows(`/v1/subscriptions/${id}`, expected);
  }

  shows(path: string, expected: object) {
    return eventually(async () => {
      const answer = await this.ok('GET', path);
      expect(answer).toMatchObject(expected);
      return answer;
    });
  }

  /** All that a stream has now, as NDJSON. */
  async stored(stream: string, query = `stream("${stream}")`): Promise<string> {
    const id = await this.subscribe(query, { from: 'start' });
    await this.reaches(id, { lag: 0 });
    const results = await this.call('GET', `/v1/subscriptions/${id}/results?format=ndjson`);
    await this.ok('DELETE', `/v1/subscriptions/${id}`);
    return results.text;
  }
}

export async function serve(data: string, args: string[] = [], env = {}, place = {}) {
  const command = new Command(['serve', '--port', '0', '--data', data, ...args], env, place);
  const [, url] = await command.says(/listening on (\S+),/);
  return { command, api: new Api(url) };
}
