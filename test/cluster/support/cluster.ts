import { randomUUID } from 'node:crypto';
import { Kafka, logLevel } from 'kafkajs';
import { freePort } from '../../../services/processes.js';
import { Services } from '../../../services/services.js';
import { Api } from '../../support/api.js';
import { Command, eventually } from '../../support/command.js';

export const services = new Services(process.env.STARGLOBE_TEST_SERVICES!);

export function newClusterName() {
  return `t${randomUUID().slice(0, 8)}`;
}

export async function topicsOf(cluster: string) {
  const admin = new Kafka({ brokers: [services.kafka.address], logLevel: logLevel.NOTHING }).admin();
  await admin.connect();
  const topics = await admin.listTopics().finally(() => admin.disconnect());
  return topics.filter((topic) => topic.startsWith(`${cluster}.`)).map((topic) => topic.slice(cluster.length + 1));
}

/** A hub's roles as processes, by names of the test's choosing. */
export class Cluster {
  readonly name = newClusterName();
  readonly roles = new Map<string, Command>();
  readonly gateways: Api[] = [];
  readonly #arguments = new Map<string, string[]>();

  constructor(private readonly settings: Record<string, string> = services.settings) {}

  /** Starts a role, or starts it again with the arguments that it had. */
  start(role: string, args = this.#arguments.get(role)!) {
    this.#arguments.set(role, args);
    this.roles.set(role, new Command(args, { ...this.settings, STARGLOBE_CLUSTER: this.name }));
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
