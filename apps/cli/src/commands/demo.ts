import { createWriteStream } from 'node:fs';
import { join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createWriter } from '#formats';
import type { ResultLayout } from '#plan';
import { HubClient } from '../client/hub-client.js';
import { photonDocument } from '../demo/photons.js';
import { startTemporaryHub, temporaryFolder } from '../embedded/embedded-hub.js';
import { resolveInput } from '../files/input-files.js';
import { PACKAGE_ROOT } from '../package-files.js';
import { forever, Lifecycle, runUntilStopped } from '../roles/lifecycle.js';
import { play, type ResultReceiver } from '../scenario/play.js';
import { readScenario } from '../scenario/read-scenario.js';
import { renderReport, reportOf } from '../scenario/report.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';
import { shellWord } from '../terminal/shell-word.js';

const SCENARIO = 'examples/scenarios/vela.xml';
const QUERY = 'examples/vela/vela.xq';
const LABEL_WIDTH = 17;
/** The number of photons. A person at a terminal needs time to look around, whereas a script wants the report soon. */
const COUNTS = { watched: 300_000, scripted: 3000 };
/** A link can carry one copy of the stream but not two, so that the monitor shows what sharing saves. */
const BANDWIDTH = { factor: 1.5, stream: 'photons' };

interface DemoOptions {
  readonly port: number;
  readonly count?: number;
  readonly rate: number;
}

/** Prints a query's first three results, the tenth, the hundredth and so on, so that the address stays on screen. */
function show(stem: string, layout: ResultLayout): ResultReceiver {
  const writer = createWriter('xml', layout, { isLive: true });
  let position = 0;
  return {
    async take(results) {
      for (let row = 0; row < results.length; row++) {
        if (!/^(?:[23]|10*)$/.test(String(++position))) continue;
        const label = stem.padEnd(LABEL_WIDTH) + `#${position}`.padEnd(7);
        await print(label + writer.write(results.slice(row, row + 1)).toString());
      }
    },
  };
}

export function demo({ port, rate, ...options }: DemoOptions): Promise<void> {
  const isWatched = process.stdin.isTTY && process.stdout.isTTY;
  const { count = isWatched ? COUNTS.watched : COUNTS.scripted } = options;
  return runUntilStopped(async (lifecycle) => {
    const scenario = readScenario(join(PACKAGE_ROOT, SCENARIO));
    const photons = join(temporaryFolder(lifecycle), 'photons.xml');
    await pipeline(photonDocument(count), createWriteStream(photons));
    const files = resolveInput(photons);
    const streams = scenario.streams.map((stream) => ({ ...stream, files, rate, isCyclic: false }));

    say(`Starting a hub with ${scenario.peers.length} peers...`);
    const peers = scenario.peers.map(({ id }) => id);
    const url = await startTemporaryHub(peers, port, lifecycle);
    say(`Playing ${SCENARIO} on ${count} made-up photons, ${rate} a second. Ctrl-C ends it.`);
    say(`\nThe monitor is at ${url}\n`);
    const stop = new AbortController();
    const playing = play(
      new HubClient({ url }),
      { ...scenario, streams },
      { strategy: 'cost-based', bandwidth: BANDWIDTH, stop: stop.signal, receiverFor: show },
      new Lifecycle(),
    ).then((outcome) => print(`\n${renderReport(reportOf(outcome))}`));
    lifecycle.onStop(() => (stop.abort(), playing));
    await playing;
    if (!isWatched || stop.signal.aborted) return;
    const query = shellWord(relative('.', join(PACKAGE_ROOT, QUERY)));
    say(
      `\nThe hub and its monitor stay at ${url} until you press Ctrl-C. In another terminal, try:\n  npx starglobe subscribe ${query} --from start --format csv --url ${url}`,
    );
    await forever();
  });
}
