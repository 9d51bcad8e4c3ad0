import { startEmbeddedHub, type HubOptions } from '../embedded/embedded-hub.js';
import { forever, runUntilStopped } from '../roles/lifecycle.js';
import { say } from '../terminal/report.js';

export function serve(options: HubOptions): Promise<void> {
  return runUntilStopped(async (lifecycle) => {
    say(`StarGlobe is listening on ${await startEmbeddedHub(options, lifecycle)}, with its data in ${options.data}`);
    await forever();
  });
}
