import { startEmbeddedHub, type HubOptions } from '../embedded/embedded-hub.js';
import { forever, runUntilStopped } from '../roles/lifecycle.js';
import { say } from '../terminal/report.js';

type ServeOptions = Omit<HubOptions, 'peers'> & { readonly peers: number };

export function serve(options: ServeOptions): Promise<void> {
  const peers = Array.from({ length: options.peers }, (_, id) => String(id));
  return runUntilStopped(async (lifecycle) => {
    const url = await startEmbeddedHub({ ...options, peers }, lifecycle);
    say(`StarGlobe is listening on ${url}, with its data in ${options.data}`);
    await forever();
  });
}
