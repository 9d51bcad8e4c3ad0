import assert from 'node:assert';
import { EventEmitter } from 'node:events';
import type { TopicPartition } from '#common';
import type { KafkaSettings } from '#kafka';
import {
  atSite,
  Log,
  splitSite,
  type Append,
  type Claim,
  type Commit,
  type Extent,
  type HostClaim,
  type LogReadResult,
  type TopicSpec,
} from '../log.js';
import { KafkaLog } from './kafka-log.js';
import { migrateResults, type FindLastResults } from './results/migrate-results.js';
import { ResultTrimmer } from './results/result-trimmer.js';

/** The log of a hub whose peers may have brokers of their own. A topic's name says which brokers hold it. */
export class SitesLog extends Log {
  readonly #sites = new Map<string | undefined, KafkaLog>();
  /** Emits the log of a site when that is first used. */
  readonly #opened = new EventEmitter<{ site: [KafkaLog] }>();

  constructor(private readonly settings: KafkaSettings) {
    super();
  }

  /** Gives the log at a site, or on the hub's own brokers if no site is given. All sites take the same login. */
  at(site?: string): KafkaLog {
    const known = this.#sites.get(site);
    if (known) return known;
    const log = new KafkaLog({ ...this.settings, brokers: site?.split(',') ?? this.settings.brokers });
    this.#sites.set(site, log);
    this.#opened.emit('site', log);
    return log;
  }

  /**
   * Moves the results that version 0.1.0 stored, on the hub's own brokers and at these sites, into the shared topics. Once
   * that has succeeded, it does nothing and needs no other site.
   */
  async migrateResults(sites: readonly string[], findLast: FindLastResults): Promise<void> {
    const { results } = this.at();
    await results.prepare();
    await results.index.catchUp();
    if (results.index.get('migrated', 'all')) return;
    for (const site of [undefined, ...sites])
      await migrateResults(this.at(site).results, (name) => findLast(atSite(name, site)));
    const producer = await results.openUpkeepProducer();
    await results.index.commit(producer, new Map([['migrated/all', true]])).finally(() => producer.close());
  }

  /**
   * Until the signal is aborted, removes the results that are deleted or past their retention: on the hub's own brokers, at
   * these sites, and at any other that this log uses. One process of a hub must do so.
   */
  trimResults(sites: readonly string[], stop: AbortSignal, onError: (error: Error) => void): void {
    for (const site of [undefined, ...sites]) this.at(site);
    const start = ({ results }: KafkaLog): void => void new ResultTrimmer(results).run(stop, onError);
    this.#sites.forEach(start);
    this.#opened.on('site', start);
    stop.addEventListener('abort', () => this.#opened.off('site', start));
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

  extent({ topic, partition }: TopicPartition): Promise<Extent> {
    return this.#with(topic, (log, name) => log.extent({ topic: name, partition }));
  }

  read({ topic, partition }: TopicPartition, position: number, waitUntil?: AbortSignal): Promise<LogReadResult> {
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
