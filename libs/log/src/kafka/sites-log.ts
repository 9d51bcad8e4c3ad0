import assert from 'node:assert';
import {
  Log,
  splitSite,
  type Append,
  type Claim,
  type Commit,
  type Extent,
  type HostClaim,
  type Partition,
  type Reading,
  type TopicSpec,
} from '../log.js';
import type { KafkaSettings } from './client-config.js';
import { KafkaLog } from './kafka-log.js';

/** The log of a hub whose peers may have brokers of their own. A topic's name says which brokers hold it. */
export class SitesLog extends Log {
  readonly #sites = new Map<string | undefined, KafkaLog>();

  constructor(private readonly settings: KafkaSettings) {
    super();
  }

  /** Without a site, the hub's own brokers. All sites take the same login. */
  at(site?: string): KafkaLog {
    const log =
      this.#sites.get(site) ?? new KafkaLog({ ...this.settings, brokers: site?.split(',') ?? this.settings.brokers });
    this.#sites.set(site, log);
    return log;
  }

  ensureTopic(topic: string, spec: TopicSpec): Promise<void> {
    return this.#with(topic, (log, name) => log.ensureTopic(name, spec));
  }

  deleteTopic(topic: string): Promise<void> {
    return this.#with(topic, (log, name) => log.deleteTopic(name));
  }

  append(topic: string, append: Append): Promise<number> {
    return this.#with(topic, (log, name) => log.append(name, append));
  }

  end(topic: string): Promise<void> {
    return this.#with(topic, (log, name) => log.end(name));
  }

  extent({ topic, partition }: Partition): Promise<Extent> {
    return this.#with(topic, (log, name) => log.extent({ topic: name, partition }));
  }

  read({ topic, partition }: Partition, position: number, waitUntil?: AbortSignal): Promise<Reading> {
    return this.#with(topic, (log, name) => log.read({ topic: name, partition }, position, waitUntil));
  }

  readCheckpoint(checkpoint: string): Promise<Claim['saved']> {
    return this.#with(checkpoint, (log, name) => log.readCheckpoint(name));
  }

  async claim(checkpoint: string, generation: number): Promise<HostClaim> {
    const claim = await this.#with(checkpoint, (log, name) => log.claim(name, generation));
    const { site: home } = splitSite(checkpoint);
    const atHome = (topic: string): string => {
      const { name, site } = splitSite(topic);
      assert(site === home, 'a transaction spans one Kafka cluster');
      return name;
    };
    const allAtHome = <Value>(byTopic?: ReadonlyMap<string, Value>): Map<string, Value> =>
      new Map([...(byTopic ?? [])].map(([topic, value]) => [atHome(topic), value]));
    const commit = ({ outputs, appends, expectedEnds, messages, state, joined }: Commit): Promise<void> =>
      claim.commit({
        outputs: outputs.map((output) => ({ ...output, topic: atHome(output.topic) })),
        appends: allAtHome(appends),
        expectedEnds: allAtHome(expectedEnds),
        messages: messages?.map(({ topic, key, value, headers }) => ({ topic: atHome(topic), key, value, headers })),
        state,
        joined: allAtHome(joined),
      });
    return {
      ...claim,
      commit,
      join: (topic, ownGeneration) => claim.join(atHome(topic), ownGeneration),
      leave: (topic) => claim.leave(atHome(topic)),
    };
  }

  plainName(topic: string): string {
    return this.#with(topic, (log, name) => log.plainName(name));
  }

  ping(): Promise<void> {
    return this.at().ping();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sites.values()].map((log) => log.close()));
  }

  #with<Result>(topic: string, use: (log: KafkaLog, name: string) => Result): Result {
    const { name, site } = splitSite(topic);
    return use(this.at(site), name);
  }
}
