import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Daemon, freePort, runTool } from './processes.js';

/** npm runs scripts from the project's root. */
const POM = resolve('services/pom.xml');

/** Tests want a broker that starts soon, and benchmarks one with the full JIT. */
const JAVA_OPTIONS = {
  'start-up': ['-Xmx768m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'],
  throughput: ['-Xms2g', '-Xmx2g', '-XX:+UseParallelGC'],
};
export type Tuning = keyof typeof JAVA_OPTIONS;

interface KafkaOptions {
  readonly brokers?: number;
  /** Changes each broker's properties. */
  readonly configure?: (properties: Record<string, string | number>) => Record<string, string | number>;
  /** More arguments for formatting the storage. */
  readonly formatArguments?: readonly string[];
}

/** The cache folder for what Maven builds. Its name changes with the files that the build is made from. */
export function cacheFolder(kind: string, files: readonly string[]): string {
  const hash = files.reduce((sum, file) => sum.update(readFileSync(file)), createHash('sha256')).digest('hex');
  return join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'starglobe', `${kind}-${hash.slice(0, 12)}`);
}

/** Resolves the jars with Maven the first time. */
function classPath(): string {
  const jars = cacheFolder('kafka', [POM]);
  if (!existsSync(jars)) {
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies';
    runTool('mvn', ['--batch-mode', '--quiet', '--file', POM, goal, `-DoutputDirectory=${jars}.new`]);
    renameSync(`${jars}.new`, jars);
  }
  return join(jars, '*');
}

function propertiesOf(
  folder: string,
  node: number,
  port: number,
  controllerPort: number,
  brokers: number,
): Record<string, string | number> {
  return {
    'node.id': node,
    'process.roles': node === 1 ? 'broker,controller' : 'broker',
    'controller.quorum.voters': `1@127.0.0.1:${controllerPort}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `PLAINTEXT://127.0.0.1:${port}${node === 1 ? `,CONTROLLER://127.0.0.1:${controllerPort}` : ''}`,
    'listener.security.protocol.map': 'CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT',
    'log.dirs': join(folder, 'data'),
    'auto.create.topics.enable': 'false',
    'offsets.topic.replication.factor': brokers,
    'offsets.topic.num.partitions': 3,
    'transaction.state.log.replication.factor': brokers,
    'transaction.state.log.min.isr': Math.max(1, brokers - 1),
    'transaction.state.log.num.partitions': 3,
    // The rest makes a broker for development react in seconds rather than minutes.
    'group.initial.rebalance.delay.ms': 0,
    'log.initial.task.delay.ms': 1000,
    'log.retention.check.interval.ms': 1000,
    'log.cleaner.backoff.ms': 2000,
    'broker.heartbeat.interval.ms': 500,
    'broker.session.timeout.ms': 4000,
  };
}

/** One broker of Apache Kafka in KRaft mode, on loopback. The first is also the controller. */
export class KafkaBroker extends Daemon {
  readonly properties: string;

  constructor(
    parent: string,
    node = 1,
    private readonly tuning: Tuning = 'start-up',
  ) {
    const folder = join(parent, `kafka-${node}`);
    super(folder);
    this.properties = join(folder, 'server.properties');
  }

  get address(): string {
    return /PLAINTEXT:\/\/([\d.:]+)/.exec(readFileSync(this.properties, 'utf8'))?.[1] ?? '';
  }

  start(): Promise<void> {
    this.launch('java', [
      ...JAVA_OPTIONS[this.tuning],
      '-Dorg.slf4j.simpleLogger.showDateTime=true',
      '-cp',
      classPath(),
      'kafka.Kafka',
      this.properties,
    ]);
    return this.awaitOutput('Kafka Server started');
  }
}

export async function createKafka(
  parent: string,
  { brokers = 1, configure = (same) => same, formatArguments = [] }: KafkaOptions = {},
): Promise<KafkaBroker[]> {
  const controllerPort = await freePort();
  const clusterId = `A${randomBytes(16).toString('base64url').slice(1)}`;
  const nodes: KafkaBroker[] = [];
  for (let node = 1; node <= brokers; node++) {
    const broker = new KafkaBroker(parent, node);
    const folder = join(parent, `kafka-${node}`);
    const properties = configure(propertiesOf(folder, node, await freePort(), controllerPort, brokers));
    mkdirSync(folder, { recursive: true });
    writeFileSync(
      broker.properties,
      Object.entries(properties)
        .map(([name, value]) => `${name}=${value}\n`)
        .join(''),
    );
    runTool('java', [
      '-XX:TieredStopAtLevel=1',
      '-cp',
      classPath(),
      'kafka.tools.StorageTool',
      'format',
      '--cluster-id',
      clusterId,
      '--config',
      broker.properties,
      ...formatArguments,
    ]);
    nodes.push(broker);
  }
  return nodes;
}
