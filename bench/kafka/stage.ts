import { withCluster, type Hub } from '../hub-processes.js';
import { Broker } from './broker.js';

/** The first round warms a system up. */
const ROUNDS = 3;

export interface Stage {
  readonly folder: string;
  readonly broker: Broker;
  /** A hub with the peers "a" and "b". It must be stopped before another system is timed. */
  readonly hub: Hub;
}

export function withStage<Result>(folder: string, use: (stage: Stage) => Promise<Result>): Promise<Result> {
  const withBroker = (hub: Hub): Promise<Result> => {
    const broker = new Broker(hub.settings.STARGLOBE_KAFKA);
    return use({ folder, broker, hub }).finally(() => broker.close());
  };
  return withCluster(folder, ['a', 'b'], withBroker, 'throughput');
}

/** The best of the rounds that follow the warm-up, since other load on a machine can only slow one. */
export async function bestSeconds(label: string, play: (round: number) => Promise<number>): Promise<number> {
  const seconds: number[] = [];
  while (seconds.length < ROUNDS) seconds.push(await play(seconds.length));
  console.log(`${label}: ${seconds.map((own) => own.toFixed(2)).join(', ')} s`);
  return Math.min(...seconds.slice(1));
}
