import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createWriter } from '#formats';
import type { ResultLayout } from '#plan';
import { HubClient } from '../client/hub-client.js';
import { photonDocument } from '../demo/photons.js';
import { startTemporaryHub, temporaryFolder } from '../embedded/embedded-hub.js';
import { resolveInput } from '../input-files.js';
import { PACKAGE_ROOT } from '../package-files.js';
import { forever, Lifecycle, runUntilStopped } from '../roles/lifecycle.js';
import { play, type ResultTaker } from '../scenario/play.js';
import { readScenario } from '../scenario/read-scenario.js';
import { renderReport, reportOf } from '../scenario/report.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';

const SCENARIO = 'examples/scenarios/vela.xml';
const LABEL_WIDTH = 17;

export interface DemoOptions {
  readonly port: number;
  readonly count: number;
  readonly rate: number;
}

/** Shows a query's first results and then every hundredth, which is as much as anyone can read. */
function show(stem: string, layout: ResultLayout): ResultTaker {
  const writer = createWriter('xml', layout, { isLive: true });
  let position = 0;
  return {
    async take(results) {
      for (let row = 0; row < results.length; row++) {
        if (++position <= 8 || position % 100 === 0)
          await print(
            `${stem.padEnd(LABEL_WIDTH)}${`#${position}`.padEnd(7)}${writer.write(results.slice(row, row + 1)).toString()}`,
          );
      }
    },
  };
}

export function demo({ port, count, rate }: DemoOptions): Promise<void> {
  return runUntilStopped(async (lifecycle) => {
    const scenario = readScenario(join(PACKAGE_ROOT, SCENARIO));
    const photons = join(temporaryFolder(lifecycle), 'photons.xml');
    await pipeline(photonDocument(count), createWriteStream(photons));
    const streams = scenario.streams.map((stream) => ({
      ...stream,
      files: resolveInput(photons),
      rate,
      isCyclic: false,
    }));

    say(`Starting a hub with ${scenario.peers.length} peers...`);
    const url = await startTemporaryHub(
      scenario.peers.map(({ id }) => id),
      port,
      lifecycle,
    );
    say(`The hub is at ${url}, where a browser can try its API while it runs.`);
    say(`Playing ${SCENARIO} on ${count} made-up photons, ${rate} a second.\n`);
    const stop = new AbortController();
    lifecycle.onStop(() => stop.abort());
    const options = { strategy: 'cost-based' as const, stop: stop.signal, takerFor: show };
    await print(
      `\n${renderReport(reportOf(await play(new HubClient({ url }), { ...scenario, streams }, options, new Lifecycle())))}`,
    );
    if (!process.stdin.isTTY || !process.stdout.isTTY) return;
    say(
      `\nThe hub stays up until you press Ctrl-C. In another terminal, try:\n  npx starglobe subscribe examples/vela/vela.xq --from start --format csv --url ${url}`,
    );
    await forever();
  });
}
