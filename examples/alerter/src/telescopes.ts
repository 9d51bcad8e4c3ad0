import { EventEmitter, once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

const PATIENCE_MS = 60_000;

/** Stands for the observatories' schedulers: a server on loopback that takes the webhooks, with a path for each. */
export class Telescopes {
  /** By Idempotency-Key, since a webhook may be sent again. */
  readonly #requests = new Map<string, { path?: string; body: string }>();
  readonly #news = new EventEmitter();
  readonly #server: Server = createServer((request, response) => {
    void text(request).then(
      (body) => {
        this.#requests.set(String(request.headers['idempotency-key']), { path: request.url, body });
        response.end();
        this.#news.emit('request');
      },
      () => response.destroy(),
    );
  });

  async listen(): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1').unref(), 'listening');
  }

  urlOf(observatory: string): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/${observatory}`;
  }

  /** The bodies that an observatory got, once there are at least `count`. */
  async received(observatory: string, count: number): Promise<string[]> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    for (; ; await once(this.#news, 'request', { signal })) {
      const own = [...this.#requests.values()].filter(({ path }) => path === `/${observatory}`);
      if (own.length >= count) return own.map(({ body }) => body.trim());
    }
  }
}
