import { Injectable } from '@nestjs/common';
import { suggest } from '#common';
import { parseDatabaseUrl, withoutSecrets } from '#connectors';
import {
  isAdmin,
  Refusal,
  requireOwner,
  requirePublisher,
  type Caller,
  type HiddenViews,
  type Page,
  type PageRequest,
  type Privacy,
  type Source,
  type SourceInfo,
} from '#control';
import { atSite, splitSite, type TopicSpec } from '#log';
import { MAY_NOT_FEED, mayFeed } from '../access/grants.js';
import { requireQuota } from '../access/quotas.js';
import { viewOf } from '../access/view.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { PlacementService } from '../network/placement.service.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { pageOf } from '../pages.js';
import { PipelineRow, SourceRow, StreamRow } from '../store/entities.js';
import { Metastore } from '../store/metastore.js';
import type { Preparation } from '../store/preparation.js';
import { PreparationService } from '../store/preparation.service.js';
import type { Snapshot } from '../store/snapshot.js';
import { TopicsService } from '../store/topics.service.js';
import { findStream, findWritable, refuseIfMade } from '../streams/find-stream.js';
import { StreamsService } from '../streams/streams.service.js';
import { checkSource } from './checks.js';
import { deleteConnectors, draftConnector, restartConnectors } from './connector-rows.js';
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

function checkChange(name: string, source: Source, snapshot: Snapshot, caller: Caller): void {
  const known = snapshot.sources.get(name);
  if (known) requireOwner(caller, known.owner, `The source "${name}"`);
  else requireQuota(caller, 'sources', 1, snapshot);
  if (!known && snapshot.sources.size >= SOURCES_MAX)
    throw new Refusal(409, `The hub has its limit of ${SOURCES_MAX} sources.`);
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
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly preparations: PreparationService,
    private readonly streams: StreamsService,
    private readonly connectors: ConnectorsService,
    private readonly placement: PlacementService,
    private readonly peers: PeerRegistry,
    private readonly settings: OptimizerSettings,
  ) {}

  /** A source that is there keeps its place. Its stream gets `privacy` before the source can write to it. */
  async put(
    name: string,
    source: Source,
    privacy: Privacy,
    caller: Caller,
  ): Promise<SourceInfo & { isNew: boolean } & HiddenViews> {
    requirePublisher(caller, source.stream);
    // The hub can't tell whose files are in a folder.
    if (source.type === 'folder' && !isAdmin(caller))
      throw new Refusal(403, 'Only an admin can have a folder watched.');
    await checkSource(source, this.settings);
    const peer = this.#peerFor(source);
    await this.#clearFalseStart(name, source, caller);
    const before = await this.metastore.snapshot();
    checkChange(name, source, before, caller);
    const exists = before.streams.has(source.stream);
    if (exists) refuseIfMade(findWritable(source.stream, before, caller), 'and by nobody else');
    const { hiddenViews } = await this.streams.put(
      source.stream,
      exists ? privacy : { ...privacy, ...(peer && { peer }) },
      caller,
    );
    const isNew = await this.preparations.exclusively(async (snapshot, preparation) => {
      checkChange(name, source, snapshot, caller);
      const stream = findWritable(source.stream, snapshot, caller);
      const known = snapshot.sources.get(name);
      refuseIfMade(stream, 'and by nobody else');
      const preferredPeer = source.peer ?? stream.settings.peer;
      if (known) await this.#update({ ...known, definition: source }, preferredPeer);
      else
        await this.#create(
          { name, definition: source, owner: caller.owner ?? null },
          stream,
          preferredPeer,
          preparation,
        );
      return !known;
    });
    await this.placement.reconcile();
    return { ...(await this.get(name, caller)), isNew, hiddenViews };
  }

  async get(name: string, caller: Caller): Promise<SourceInfo> {
    const view = await this.metastore.seenBy(caller);
    return this.#infoOf(findSource(name, view), view);
  }

  async list(page: PageRequest, caller: Caller): Promise<Page<SourceInfo>> {
    const view = await this.metastore.seenBy(caller);
    return pageOf(view.sources, page, (row) => this.#infoOf(row, view));
  }

  /** Its stream stays, with the items and rejects. */
  delete(name: string, caller: Caller): Promise<void> {
    return this.metastore.exclusively(async (snapshot) => {
      const row = findSource(name, viewOf(snapshot, caller));
      await this.metastore.change(async (manager) =>
        this.topics.retire(manager, await deleteConnectors(manager, [row.pipeline])),
      );
    });
  }

  async rejectsOf(stream: string, caller: Caller): Promise<string | null> {
    return findStream(stream, await this.metastore.seenBy(caller)).rejects ?? null;
  }

  /** One that has stalled before reading anything has no place to keep, so all its settings can be mended. */
  async #clearFalseStart(name: string, source: Source, caller: Caller): Promise<void> {
    const snapshot = await this.metastore.seenBy(caller);
    const known = snapshot.sources.get(name);
    if (!known || changedOrigin(known.definition, source) === undefined) return;
    const { state, stats } = this.#infoOf(known, snapshot);
    if (state === 'stalled' && !stats?.accepted && !stats?.rejected) await this.delete(name, caller);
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
  #create(
    row: Omit<SourceRow, 'pipeline'>,
    stream: StreamRow,
    peer: string | undefined,
    preparation: Preparation,
  ): Promise<void> {
    const { name: topic, site } = splitSite(stream.topic);
    const [pipeline, rejects] = [`checkpoint.${preparation.id}.source`, `${topic}.rejects`].map((own) =>
      atSite(own, site),
    );
    const topics = new Map<string, TopicSpec>([[pipeline, { kind: 'checkpoint' }]]);
    if (!stream.rejects) topics.set(rejects, { kind: 'records', partitions: 1, retention: stream.settings.retention });
    preparation.requireTopics(topics);
    return this.topics.commit(topics, async (manager) => {
      await manager.insert(PipelineRow, draftConnector(pipeline, peer));
      await manager.insert(SourceRow, { ...row, pipeline });
      await manager.update(StreamRow, { name: stream.name }, { rejects });
    });
  }

  #update(row: SourceRow, peer: string | undefined): Promise<void> {
    return this.metastore.change(async (manager) => {
      await manager.save(SourceRow, row);
      await manager.update(PipelineRow, { id: row.pipeline }, { preferredPeer: peer ?? null });
      await restartConnectors(manager, [row]);
    });
  }

  #infoOf(row: SourceRow, snapshot: Snapshot): SourceInfo {
    const { name, owner, pipeline, definition } = row;
    const pause = mayFeed(row, snapshot) ? undefined : { reason: MAY_NOT_FEED };
    const standing = this.connectors.standingOfSource(pipeline, snapshot, pause);
    return {
      name,
      owner: owner ?? undefined,
      stream: definition.stream,
      source: withoutSecrets(definition),
      ...standing,
    };
  }
}
