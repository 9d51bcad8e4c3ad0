import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { createWriter, readInput } from '#formats';
import { compileQuery } from '#query';
import { HubClient } from '../client/hub-client.js';
import { endStream, sendItems } from '../client/send-items.js';
import { followResults, postQuery, type Subscription } from '../client/subscriptions.js';
import { DEFAULT_HOST } from '../defaults.js';
import { photonDocument } from '../demo/photons.js';
import { startEmbeddedHub } from '../embedded/embedded-hub.js';
import { CommandError } from '../exit.js';
import { PACKAGE_ROOT } from '../package-files.js';
import { readQueries, type QueryText } from '../query-files.js';
import { forever, runUntilStopped } from '../roles/lifecycle.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';

const STREAM = 'photons';
const LABEL_WIDTH = 16;

export interface DemoOptions {
  readonly port: number;
  readonly count: number;
  readonly rate: number;
}

/** Shows a query's first results and then every hundredth, which is as much as anyone can read. Returns their number. */
async function show(hub: HubClient, { stem, text }: QueryText, id: string): Promise<number> {
  const writer = createWriter('xml', compileQuery(text), { isLive: true });
  let position = 0;
  const { emitted, failure } = await followResults(hub, id, 0, async (results) => {
    for (let row = 0; row < results.length; row++) {
      if (++position <= 8 || position % 100 === 0)
        await print(
          `${stem.padEnd(LABEL_WIDTH)}${`#${position}`.padEnd(7)}${writer.write(results.slice(row, row + 1)).toString()}`,
        );
    }
  });
  if (failure !== undefined) throw new CommandError(`The query ${stem} failed: ${failure}`);
  return emitted;
}

async function play(url: string, { count, rate }: DemoOptions): Promise<void> {
  const hub = new HubClient({ url });
  const queries = readQueries([join(PACKAGE_ROOT, 'examples', 'vela')], []);
  await hub.ask('PUT', `/v1/streams/${STREAM}`);
  const subscriptions = await Promise.all(
    queries.map((query) => postQuery<Subscription>(hub, '/v1/subscriptions', query)),
  );
  say(`Publishing ${count} made-up photons, ${rate} a second, to the ${queries.length} queries of examples/vela.\n`);
  const parts = readInput({ source: 'the photons', chunks: Readable.from(photonDocument(count)) });
  const sending = sendItems(hub, STREAM, parts, rate, () => {}).then(() => endStream(hub, STREAM));
  const [totals] = await Promise.all([
    Promise.all(queries.map((query, i) => show(hub, query, subscriptions[i].id))),
    sending,
  ]);
  await print(`\n${queries.map(({ stem }, i) => `${stem.padEnd(LABEL_WIDTH)}${totals[i]} results\n`).join('')}`);
}

export function demo(options: DemoOptions): Promise<void> {
  return runUntilStopped(async (lifecycle) => {
    const data = mkdtempSync(join(tmpdir(), 'starglobe-demo-'));
    lifecycle.onStop(() => rmSync(data, { recursive: true, force: true }));
    say('Starting a hub...');
    const url = await startEmbeddedHub({ host: DEFAULT_HOST, port: options.port, data, peers: 2 }, lifecycle);
    say(`The hub is at ${url}; open it in a browser to try its API.`);
    await play(url, options);
    if (!process.stdin.isTTY || !process.stdout.isTTY) return;
    say(
      `\nThe hub stays up until you press Ctrl-C. In another terminal, try:\n  npx starglobe subscribe examples/vela/vela.xq --from start --format csv --url ${url}`,
    );
    await forever();
  });
}
