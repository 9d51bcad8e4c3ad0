import { setTimeout } from 'node:timers/promises';
import type { Hub } from '../hub-processes.js';
import { Follower } from '../live/follower.js';
import { probeOf, probeQuery, range } from './workloads.js';

const GAP_MS = 100;
const POLL_MS = 5;
/** After a wait of this length, the hub counts as dead. */
const WAIT_MS_MAX = 300_000;

/** Something that an owner waits for. It returns the time at which the wait was over. */
export type Probe = () => Promise<number>;

/** The longest wait of a probe that is repeated until `signal` is aborted. */
export async function worstWaitMs(probe: Probe, signal: AbortSignal): Promise<number> {
  let worstMs = 0;
  while (!signal.aborted) {
    const startMs = performance.now();
    worstMs = Math.max(worstMs, (await probe()) - startMs);
    await setTimeout(GAP_MS);
  }
  return worstMs;
}

/** A request that is refused for want of room is repeated, so that a refusal counts as a wait. */
export function requestProbe(user: Hub, method: string, path: string, body?: object): Probe {
  return async () => {
    for (const deadlineMs = performance.now() + WAIT_MS_MAX; ; await setTimeout(GAP_MS)) {
      try {
        await user.call(method, path, body);
        return performance.now();
      } catch (error) {
        if (!/"status":(?:429|503)/.test((error as Error).message) || performance.now() > deadlineMs) throw error;
      }
    }
  };
}

/** Times an item from its publishing to its server-sent event. */
export class StreamProbe {
  #sent = 0;
  readonly #reading: Promise<Follower>;

  private constructor(
    private readonly admin: Hub,
    private readonly stream: string,
    private readonly follower: Follower,
  ) {
    this.#reading = follower.read();
  }

  /** Makes the stream, and waits for a first result. */
  static async open(admin: Hub, user: Hub, stream: string): Promise<StreamProbe> {
    await admin.call('PUT', `/v1/streams/${stream}`);
    const follower = await Follower.connect(user, await user.subscribe(probeQuery(stream)), 'probe');
    const opened = new StreamProbe(admin, stream, follower);
    await opened.probe();
    return opened;
  }

  readonly probe: Probe = async () => {
    const number = this.#sent++;
    const deadlineMs = performance.now() + WAIT_MS_MAX;
    await this.admin.publish(this.stream, 'application/x-ndjson', probeOf(number));
    while (this.follower.arrivalsMs.length <= number) {
      if (performance.now() > deadlineMs) throw new Error(`no result has come from "${this.stream}"`);
      await setTimeout(POLL_MS);
    }
    return this.follower.arrivalsMs[number];
  };

  /** Ends the stream, and throws unless each item has given one result. */
  async close(): Promise<void> {
    await this.admin.call('POST', `/v1/streams/${this.stream}/end`);
    (await this.#reading).check(range(this.#sent));
  }
}
