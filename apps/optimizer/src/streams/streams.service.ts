import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import {
  Refusal,
  type Page,
  type PageRequest,
  type StreamInfo,
  type StreamRequest,
  type StreamSettings,
} from '#control';
import { atSite, Log, STREAM_PREFIX, type TopicSpec } from '#log';
import { suggest, type TimeSettings } from '#plan';
import { Catalogue } from '../catalogue/catalogue.js';
import { StreamRow } from '../catalogue/entities.js';
import { publicIdOf, readersOf } from '../catalogue/groups.js';
import { withoutStream, type Snapshot } from '../catalogue/snapshot.js';
import { TopicsService } from '../catalogue/topics.service.js';
import { restartConnectors, sourcesOfStream } from '../connectors/connector-rows.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { checkChange, checkSettings, withChanges } from './stream-settings.js';

const TIME_SETTINGS: readonly string[] = [
  'timePath',
  'endPath',
  'lateness',
  'tolerance',
  'events',
  'idleSeconds',
] satisfies (keyof TimeSettings)[];

export function infoOf({ name, topic, settings, producer }: StreamRow, snapshot: Snapshot): StreamInfo {
  return { name, topic, ...settings, producer: producer === null ? undefined : publicIdOf(producer, snapshot) };
}

export function refuseIfMade(stream: StreamRow | undefined, consequence: string): void {
  if (stream?.producer)
    throw new Refusal(409, `The stream "${stream.name}" is written by a plan or a named subscription, ${consequence}.`);
}

function specOf({ partitions, retention }: StreamSettings): TopicSpec {
  return { kind: 'records', partitions, retention };
}

export function noSuchStream(name: string, { streams }: Pick<Snapshot, 'streams'>): string {
  return `There is no stream "${name}".${suggest(name, streams.keys())}`;
}

export function refuseIfRead(name: string, snapshot: Snapshot): void {
  const id = readersOf(snapshot, name).at(0)?.id;
  if (id === undefined) return;
  const output = [...snapshot.streams.values()].find(({ producer }) => producer === id);
  const reader = publicIdOf(id, snapshot) + (output ? `, which writes "${output.name}"` : '');
  throw new Refusal(409, `The stream "${name}" still has subscriptions, such as ${reader}. Remove them first.`);
}

export function findStream(name: string, snapshot: Snapshot): StreamRow {
  const stream = snapshot.streams.get(name);
  if (!stream) throw new Refusal(404, noSuchStream(name, snapshot));
  return stream;
}

@Injectable()
export class StreamsService {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly topics: TopicsService,
    private readonly peers: PeerRegistry,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  /** Settings that the request leaves out stay as they are. */
  put(name: string, request: StreamRequest): Promise<StreamInfo & { isNew: boolean }> {
    return this.catalogue.exclusively(async (snapshot) => {
      const known = snapshot.streams.get(name);
      if (Object.keys(request).some((member) => !TIME_SETTINGS.includes(member)))
        refuseIfMade(known, `so only these can change: ${TIME_SETTINGS.join(', ')}`);
      if (request.peer !== undefined && request.peer !== known?.settings.peer) this.peers.require(request.peer);
      const before = known?.settings ?? {
        peer: this.#emptiestPeer(snapshot),
        partitions: 1,
        retention: this.settings.retention,
      };
      const settings = withChanges(before, request);
      checkSettings(name, settings);
      const topic = `${STREAM_PREFIX}${name.replaceAll(':', '_')}.${randomUUID().slice(0, 8)}`;
      const stream = {
        name,
        topic: known?.topic ?? atSite(topic, this.peers.siteOf(settings.peer)),
        settings,
        producer: known?.producer ?? null,
      };
      if (settings.peer !== before.peer && snapshot.routings.get(name)?.flows.size)
        throw new Refusal(
          409,
          `The stream "${name}" flows from "${before.peer}" to other peers. Remove those subscriptions first.`,
        );
      if (known) await this.#update(known, stream, snapshot);
      else
        await this.topics.create(new Map([[stream.topic, specOf(settings)]]), (manager) =>
          manager.insert(StreamRow, stream),
        );
      return { ...infoOf(stream, snapshot), isNew: !known };
    });
  }

  async get(name: string): Promise<StreamInfo> {
    const snapshot = await this.catalogue.snapshot();
    return infoOf(findStream(name, snapshot), snapshot);
  }

  async list({ limit, after = '' }: PageRequest): Promise<Page<StreamInfo>> {
    const snapshot = await this.catalogue.snapshot();
    const rest = [...snapshot.streams.values()]
      .filter(({ name }) => name > after)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    return {
      items: rest.slice(0, limit).map((stream) => infoOf(stream, snapshot)),
      next: rest.length > limit ? rest[limit - 1].name : undefined,
    };
  }

  delete(name: string): Promise<void> {
    return this.catalogue.exclusively(async (snapshot) => {
      const { topic, rejects } = findStream(name, snapshot);
      refuseIfMade(snapshot.streams.get(name), 'and goes with it');
      refuseIfRead(name, snapshot);
      const source = sourcesOfStream(snapshot, name).at(0);
      if (source)
        throw new Refusal(409, `The stream "${name}" is fed by the source "${source.name}". Remove that first.`);
      const { routings, statistics } = withoutStream(snapshot, name);
      await this.catalogue.change(
        async (manager) => {
          await manager.delete(StreamRow, { name });
          await this.topics.retire(manager, rejects ? [topic, rejects] : [topic]);
        },
        { routings, statistics },
      );
    });
  }

  async #update(known: StreamRow, stream: StreamRow, snapshot: Snapshot): Promise<void> {
    const { name, topic, settings } = stream;
    if (JSON.stringify(known.settings) === JSON.stringify(settings)) return;
    checkChange(name, known.settings, settings);
    if (!known.producer) await this.log.ensureTopic(topic, specOf(settings));
    if (known.rejects) await this.log.ensureTopic(known.rejects, specOf({ ...settings, partitions: 1 }));
    await this.catalogue.change(async (manager) => {
      await manager.update(StreamRow, { name }, { settings });
      await restartConnectors(manager, sourcesOfStream(snapshot, name));
    });
  }

  #emptiestPeer({ streams }: Snapshot): string | undefined {
    const count = (peer: string): number =>
      [...streams.values()].filter(({ settings }) => settings.peer === peer).length;
    const ids = this.peers
      .alive()
      .filter(({ isDraining }) => !isDraining)
      .map(({ id }) => id);
    return ids.sort().sort((a, b) => count(a) - count(b))[0];
  }
}
