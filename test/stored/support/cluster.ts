import { dirname, join } from 'node:path';
import type { KafkaBroker } from '../../../services/kafka.js';
import { Api } from '../../support/api.js';
import { Command, eventually } from '../../support/command.js';
import { HUB_OPTIONS, PEER_OPTIONS } from './releases.js';

/** A release's backup of a cluster. It has the broker's log folder, with `catalogue.sql` and `answers.json` added. */
export const CLUSTER_ARCHIVE = 'cluster.tar.br';
export const CLUSTER_NAME = 'stored';
/** Someone else's topic, on the same broker. */
export const SURVEY_TOPIC = 'survey';
/** This key opens nothing but the fixtures. */
const SECRET_KEY = '5'.repeat(64);

/** The member `cluster` of a backup's answers. */
export interface ClusterAnswers {
  /** The address that the broker had, which the Kafka source names. */
  broker: string;
  ids: Record<'copied' | 'sums' | 'expired' | 'expiredEdited' | 'expiredMerged' | 'expiredEnded', string>;
  /** The subscriptions that each take one item of the source, the first the one with n = 1. */
  singles: string[];
}

export function logFolderOf(broker: KafkaBroker) {
  return join(dirname(broker.properties), 'data');
}

export function startRole(home: string, broker: KafkaBroker, databaseUrl: string, args: string[]) {
  const settings = {
    STARGLOBE_CLUSTER: CLUSTER_NAME,
    STARGLOBE_KAFKA: broker.address,
    STARGLOBE_DATABASE_URL: databaseUrl,
    STARGLOBE_SECRET_KEY: SECRET_KEY,
    STARGLOBE_TOKEN: 'operator',
  };
  return new Command(args, settings, { cwd: home });
}

/** The cluster of the recipe and of the tests, with the peers and options that `serveIn` gives a hub. */
export async function launchIn(home: string, broker: KafkaBroker, databaseUrl: string) {
  const start = (...args: string[]) => startRole(home, broker, databaseUrl, args);
  const optimizer = start('optimizer', ...HUB_OPTIONS);
  const gateway = start('gateway', '--port', '0');
  const peers = ['0', '1'].map((id) => start('peer', '--id', id, ...PEER_OPTIONS));
  await Promise.all(peers.map((peer) => peer.says(/reached the optimizer/)));
  const [, url] = await gateway.says(/"url":"([^"]+)"/);
  const api = new Api(url, 'operator');
  await eventually(() => api.ok('GET', '/healthz'));
  const stop = async () => {
    for (const role of [gateway, optimizer, ...peers]) await role.kill('SIGKILL');
  };
  return { api, stop };
}
