import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { parseDatabaseUrl, withoutSecrets } from '#connectors';
import { Refusal, type Page, type PageRequest, type Source, type SourceInfo, type SourceTally } from '#control';
import { atSite, splitSite, type TopicSpec } from '#log';
import { suggest } from '#plan';
import { Catalogue } from '../catalogue/catalogue.js';
import { PipelineRow, SourceRow, StreamRow } from '../catalogue/entities.js';
import type { Snapshot } from '../catalogue/snapshot.js';
import { TopicsService } from '../catalogue/topics.service.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { PlacementService } from '../network/placement.service.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { findStream, refuseIfMade, StreamsService } from '../streams/streams.service.js';
import { fitting } from '../subscriptions/plan-subscription.js';
import { checkSource } from './checks.js';
import { deleteConnectors, insertConnector, restartConnectors } from './connector-rows.js';
import { ConnectorsService } from './connectors.service.js';

const SOURCES_MAX = 1000;

/** What a source's saved place refers to. Hosts may change, since servers move. */
function originOf(source: Source): Record<string, unknown> {
  const { type, stream } = source;
  if (source.type === 'kafka') return { type, stream, preset: source.preset };
  if (source.type === 'folder') return { type, stream, path: source.path };
  const { table, query, follow } = source;
  return { type, stream, database: parseDatabaseUrl(source.url).database, table, query, follow };
}

function changedOrigin(known: Source, source: Source): string | undefined {
  const before = originOf(known);
  return Object.entries(originOf(source)).find(([member, value]) => value !== before[member])?.[0];
}

function checkChange(name: string, source: Source, { sources }: Snapshot): void {
  const known = sources.get(name);
  if (!known && sources.size >= SOURCES_MAX) throw new Refusal(409, `The hub has its limit of ${SOURCES_MAX} sources.`);
  const changed = known && changedOrigin(known.definition, source);
  if (changed)
    throw new Refusal(
      409,
      `The source "${name}" exists, and its ${changed} can't change. Remove it, or use another name.`,
    );
}

function findSource(name: string, { sources }: Snapshot): SourceRow {
  const row = sources.get(name);
  if (!row) throw new Refusal(404, `There is no source "${name}".${suggest(name, sources.keys())}`);
  return row;
}

@Injectable()
export class SourcesService {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly topics: TopicsService,
    private readonly streams: StreamsService,
    private readonly connectors: ConnectorsService,
    private readonly placement: PlacementService,
    private readonly peers: PeerRegistry,
    private readonly settings: OptimizerSettings,
  ) {}

  /** A source that is there keeps its place. */
  async put(name: string, source: Source): Promise<SourceInfo & { isNew: boolean }> {
    await checkSource(source, this.settings);
    const peer = this.#peerFor(source);
    await this.#clearFalseStart(name, source);
    const before = await this.catalogue.snapshot();
    checkChange(name, source, before);
    if (!before.streams.has(source.stream)) await this.streams.put(source.stream, peer ? { peer } : {});
    const isNew = await this.catalogue.exclusively(async (snapshot) => {
      checkChange(name, source, snapshot);
      const [stream, known] = [findStream(source.stream, snapshot), snapshot.sources.get(name)];
      refuseIfMade(stream, 'and by nobody else');
      const preferredPeer = source.peer ?? stream.settings.peer;
      if (known) await this.#update({ ...known, definition: source }, preferredPeer);
      else await this.#create(name, source, stream, preferredPeer);
      return !known;
    });
    await this.placement.reconcile();
    return { ...(await this.get(name)), isNew };
  }

  async get(name: string): Promise<SourceInfo> {
    const snapshot = await this.catalogue.snapshot();
    return this.#infoOf(findSource(name, snapshot), snapshot);
  }

  async list({ limit, after = '' }: PageRequest): Promise<Page<SourceInfo>> {
    const snapshot = await this.catalogue.snapshot();
    const rest = [...snapshot.sources.keys()].filter((name) => name > after).sort();
    const items = fitting(rest.slice(0, limit).map((name) => this.#infoOf(findSource(name, snapshot), snapshot)));
    return { items, next: rest.length > items.length ? items.at(-1)?.name : undefined };
  }

  /** Its stream stays, with the items and rejects. */
  delete(name: string): Promise<void> {
    return this.catalogue.exclusively(async (snapshot) => {
      const row = findSource(name, snapshot);
      await this.catalogue.change(async (manager) =>
        this.topics.retire(manager, await deleteConnectors(manager, [row.pipeline])),
      );
    });
  }

  async rejectsOf(stream: string): Promise<string | null> {
    return findStream(stream, await this.catalogue.snapshot()).rejects ?? null;
  }

  /** One that has stalled before reading anything has no place to keep, so all its settings can be mended. */
  async #clearFalseStart(name: string, source: Source): Promise<void> {
    const snapshot = await this.catalogue.snapshot();
    const known = snapshot.sources.get(name);
    if (!known || changedOrigin(known.definition, source) === undefined) return;
    const { state, tally } = this.#infoOf(known, snapshot);
    if (state === 'stalled' && !tally?.accepted && !tally?.rejected) await this.delete(name);
  }

  #peerFor(source: Source): string | undefined {
    if (source.peer !== undefined) this.peers.require(source.peer);
    if (source.type !== 'folder') return source.peer;
    const [peer] = this.peers.readersOf(source);
    if (peer) return peer;
    const who = source.peer === undefined ? 'No peer that is up may' : `The peer "${source.peer}" may not`;
    throw new Refusal(403, `${who} read ${source.path}. A peer, or "serve", needs --allow-folder for that.`);
  }

  /** One commit covers the checkpoint, the stream and its rejects, so all three are on the same brokers. */
  #create(name: string, definition: Source, stream: StreamRow, peer: string | undefined): Promise<void> {
    const { name: topic, site } = splitSite(stream.topic);
    const [pipeline, rejects] = [`checkpoint.${randomUUID()}.source`, `${topic}.rejects`].map((own) =>
      atSite(own, site),
    );
    const topics = new Map<string, TopicSpec>([[pipeline, { kind: 'checkpoint' }]]);
    if (!stream.rejects) topics.set(rejects, { kind: 'records', partitions: 1, retention: stream.settings.retention });
    return this.topics.create(topics, async (manager) => {
      await insertConnector(manager, pipeline, peer);
      await manager.insert(SourceRow, { name, pipeline, definition });
      await manager.update(StreamRow, { name: stream.name }, { rejects });
    });
  }

  #update(row: SourceRow, peer: string | undefined): Promise<void> {
    return this.catalogue.change(async (manager) => {
      await manager.save(SourceRow, row);
      await manager.update(PipelineRow, { id: row.pipeline }, { preferredPeer: peer ?? null });
      await restartConnectors(manager, [row]);
    });
  }

  #infoOf({ name, pipeline, definition }: SourceRow, snapshot: Snapshot): SourceInfo {
    const standing = this.connectors.standingOf(pipeline, snapshot, (tally) => tally as SourceTally | undefined);
    return { name, stream: definition.stream, source: withoutSecrets(definition), ...standing };
  }
}
