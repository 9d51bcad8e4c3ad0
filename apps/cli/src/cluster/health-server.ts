import { once } from 'node:events';
import { createServer } from 'node:http';
import { DEFAULT_HOST } from '../defaults.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import { explainListenFailure } from '../roles/role-settings.js';

/** Serves health checks on loopback for a role without a port of its own: 200 if `check` passes, and otherwise 503. */
export async function serveHealth(
  port: number | undefined,
  check: () => Promise<void>,
  lifecycle: Lifecycle,
): Promise<void> {
  if (port === undefined) return;
  const server = createServer((_, response) => {
    check().then(
      () => response.end('ok\n'),
      ({ message }: Error) => response.writeHead(503).end(`${message}\n`),
    );
  });
  await once(lifecycle.own(server).listen(port, DEFAULT_HOST), 'listening').catch(explainListenFailure);
}
