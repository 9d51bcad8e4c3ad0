import { randomUUID } from 'node:crypto';
import { Kafka, logLevel, type Admin } from 'kafkajs';
import { KafkaLog } from '../../../libs/log/src/kafka/kafka-log.js';
import { freePort } from '../../../services/processes.js';
import { Services } from '../../../services/services.js';
import { Api } from '../../support/api.js';
import { Command, eventually } from '../../support/command.js';

export const SERVICES_FOLDER = `${process.env.STARGLOBE_TEST_SERVICES}-${process.env.JEST_WORKER_ID}`;
export const services = new Services(SERVICES_FOLDER);

export function newClusterName() {
  return `t${randomUUID().slice(0, 8)}`;
}

export async function withAdmin<Result>(broker: string, use: (admin: Admin) => Promise<Result>) {
  const admin = new Kafka({ brokers: [broker], logLevel: logLevel.NOTHING }).admin();
  await admin.connect();
  return use(admin).finally(() => admin.disconnect());
}

/** Topics of someone else's, which take large messages. */
export function createTopics(
  topics: string[],
  numPartitions = 1,
  config: Record<string, string> = {},
  broker = services.kafka.address,
) {
  const configEntries = Object.entries({ 'max.message.bytes': '8000000', ...config }).map(([name, value]) => ({
    name,
    value,
  }));
  return withAdmin(broker, async (admin) => {
    await admin.createTopics({
      topics: topics.map((topic) => ({ topic, numPartitions, configEntries })),
      waitForLeaders: false,
    });
    await eventually(() => admin.fetchTopicMetadata({ topics }));
  });
}

export async function topicsOf(cluster: string, broker = services.kafka.address) {
  const topics = await withAdmin(broker, (admin) => admin.listTopics());
  return topics.filter((topic) => topic.startsWith(`${cluster}.`)).map((topic) => topic.slice(cluster.length + 1));
}

/** Kafka's topics, and the logical topics of results. */
export async function allTopicsOf(cluster: string, broker = services.kafka.address) {
  const log = new KafkaLog({ brokers: [broker], cluster });
  return log.listTopics().finally(() => log.close());
}

/** How many messages a topic has been given, counting the markers of transactions. */
export async function messagesIn(cluster: string, topic: string, broker = services.kafka.address) {
  const partitions = await withAdmin(broker, (admin) => admin.fetchTopicOffsets(`${cluster}.${topic}`));
  return partitions.reduce((sum, { high }) => sum + Number(high), 0);
}

/** A hub's roles as processes, by names of the test's choosing. */
export class Cluster {
  readonly name = newClusterName();
  readonly roles = new Map<string, Command>();
  readonly gateways: Api[] = [];
  readonly #arguments = new Map<string, string[]>();

  constructor(
    private readonly settings: Record<string, string> = services.settings,
    private readonly settingsByRole: Record<string, Record<string, string>> = {},
  ) {}

  /** Starts a role, or starts it again with the arguments that it had. */
  start(role: string, args = this.#arguments.get(role)!) {
    this.#arguments.set(role, args);
    this.roles.set(
      role,
      new Command(args, { ...this.settings, ...this.settingsByRole[role], STARGLOBE_CLUSTER: this.name }),
    );
    return this.role(role);
  }

  role(role: string) {
    return this.roles.get(role)!;
  }

  async addGateway() {
    const port = await freePort();
    const gateway = this.start(`gateway-${this.gateways.length}`, ['gateway', '--port', String(port)]);
    this.gateways.push(new Api(`http://127.0.0.1:${port}`));
    await gateway.says(/listening/);
  }

  async addPeer(id: string, ...more: string[]) {
    await this.start(id, ['peer', '--id', id, ...more]).says(/reached the optimizer/);
  }

  /** An optimizer, a gateway and the peers. */
  async launch(peers: string[], optimizerOptions: string[] = []) {
    await this.start('optimizer', ['optimizer', ...optimizerOptions]).says(/leading/);
    await Promise.all([this.addGateway(), ...peers.map((id) => this.addPeer(id))]);
    await eventually(() => this.api.ok('GET', '/healthz'));
    return this;
  }

  get api() {
    return this.gateways[0];
  }

  async stop() {
    await Promise.all([...this.roles.values()].map((role) => role.kill('SIGKILL')));
  }
}
