import { Injectable } from '@nestjs/common';
import { suggest } from '#common';
import { sourceTypeOf, withoutSecrets } from '#connectors';
import { isAdmin, Refusal, requireOwner, requirePublisher } from '#control';
import type { AnswerOf, Caller, ListPage, PageRequest, Privacy, SourceDefinition, SourceInfo } from '#control';
import { atSite, splitSite, type TopicSpec } from '#log';
import { findStream, findWritable, refuseIfDerived, requireQuota, viewOf } from '../../access/index.js';
import { pageOf } from '../../common/index.js';
import { ConnectorsService, PlacementService } from '../../scheduling/index.js';
import {
  deleteConnectors,
  draftConnector,
  Metastore,
  PipelineRow,
  PreparationService,
  restartConnectors,
  SourceRow,
  StreamRow,
  TopicsService,
} from '../../store/index.js';
import type { Preparation, Snapshot } from '../../store/index.js';
import { StreamAdminService } from '../streams/stream-admin.service.js';
import { ConnectorChecks } from './connector-checks.js';

const SOURCES_MAX = 1000;

/** The settings that a source's saved position depends on. */
function originOf(source: SourceDefinition): Record<string, unknown> {
  return { type: source.type, stream: source.stream, ...sourceTypeOf(source).origin(source) };
}

function changedOrigin(known: SourceDefinition, source: SourceDefinition): string | undefined {
  const before = originOf(known);
  return Object.entries(originOf(source)).find(([member, value]) => value !== before[member])?.[0];
}

function checkChange(name: string, source: SourceDefinition, snapshot: Snapshot, caller: Caller): void {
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

/** Makes, changes and removes the sources, which feed streams from Kafka, Postgres or a folder. */
@Injectable()
export class SourcesService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly preparations: PreparationService,
    private readonly streams: StreamAdminService,
    private readonly connectors: ConnectorsService,
    private readonly placement: PlacementService,
    private readonly checks: ConnectorChecks,
  ) {}

  /** Creates a source, or changes one and keeps its position. Its stream gets `privacy` before the source writes. */
  async put(name: string, source: SourceDefinition, privacy: Privacy, caller: Caller): Promise<AnswerOf<'putSource'>> {
    requirePublisher(caller, source.stream);
    // The hub can't tell whose files are in a folder.
    if (source.type === 'folder' && !isAdmin(caller))
      throw new Refusal(403, 'Only an admin can have a folder watched.');
    await this.checks.checkSource(source);
    const peer = this.checks.peerFor(source);
    await this.#deleteIfNeverStarted(name, source, caller);
    const before = await this.metastore.snapshot();
    checkChange(name, source, before, caller);
    const exists = before.streams.has(source.stream);
    if (exists) refuseIfDerived(findWritable(source.stream, before, caller), 'and by nobody else');
    const settings = exists || !peer ? privacy : { ...privacy, peer };
    const { hiddenViews } = await this.streams.put(source.stream, settings, caller);
    const isNew = await this.preparations.exclusively(async (snapshot, preparation) => {
      checkChange(name, source, snapshot, caller);
      const stream = findWritable(source.stream, snapshot, caller);
      const known = snapshot.sources.get(name);
      refuseIfDerived(stream, 'and by nobody else');
      const preferredPeer = source.peer ?? stream.settings.peer;
      const row = { name, definition: source, owner: caller.owner ?? null };
      if (known) await this.#update({ ...known, definition: source }, preferredPeer);
      else await this.#create(row, stream, preferredPeer, preparation);
      return !known;
    });
    await this.placement.reconcile();
    return { ...(await this.get(name, caller)), isNew, hiddenViews };
  }

  async get(name: string, caller: Caller): Promise<SourceInfo> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    return this.#infoOf(findSource(name, view), view);
  }

  async list(page: PageRequest, caller: Caller): Promise<ListPage<SourceInfo>> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    return pageOf(view.sources, page, (row) => this.#infoOf(row, view));
  }

  /** Removes a source. Its stream stays, with the items and rejects. */
  delete(name: string, caller: Caller): Promise<void> {
    return this.metastore.exclusively(async (snapshot) => {
      const row = findSource(name, viewOf(snapshot, caller));
      await this.metastore.change(async (manager) =>
        this.topics.retire(manager, await deleteConnectors(manager, [row.pipeline])),
      );
    });
  }

  async rejectsOf(stream: string, caller: Caller): Promise<string | null> {
    return findStream(stream, viewOf(await this.metastore.snapshot(), caller)).rejects ?? null;
  }

  /** A source that stalled before reading anything has no position to keep, so any of its settings may change. */
  async #deleteIfNeverStarted(name: string, source: SourceDefinition, caller: Caller): Promise<void> {
    const snapshot = viewOf(await this.metastore.snapshot(), caller);
    const known = snapshot.sources.get(name);
    if (!known || changedOrigin(known.definition, source) === undefined) return;
    const { state, stats } = this.#infoOf(known, snapshot);
    if (state === 'stalled' && !stats?.accepted && !stats?.rejected) await this.delete(name, caller);
  }

  /** One commit covers the checkpoint, the stream and its rejects, so all three topics are on the same brokers. */
  #create(
    row: Omit<SourceRow, 'pipeline'>,
    stream: StreamRow,
    peer: string | undefined,
    preparation: Preparation,
  ): Promise<void> {
    const { name: topic, site } = splitSite(stream.topic);
    const pipeline = atSite(`checkpoint.${preparation.id}.source`, site);
    const rejects = atSite(`${topic}.rejects`, site);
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
    const { name, owner, definition } = row;
    const source = withoutSecrets(definition);
    return {
      name,
      owner: owner ?? undefined,
      stream: definition.stream,
      source,
      ...this.connectors.statusOfSource(row, snapshot),
    };
  }
}
