import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import {
  hasScope,
  isAdmin,
  mayPublish,
  Refusal,
  requireOwner,
  requirePublisher,
  requireScope,
  type Caller,
  type Page,
  type PageRequest,
  type StreamChange,
  type StreamInfo,
  type StreamRequest,
  type StreamSettings,
} from '#control';
import { atSite, STREAM_PREFIX, type TopicSpec } from '#log';
import { EnforcementService } from '../access/enforcement.service.js';
import { checkPrivacy, hideViews, namesOf, requireKnownOwner, viewsToHide } from '../access/privacy-change.js';
import { gigabytesOf, requireQuota } from '../access/quotas.js';
import { resourceOfStream } from '../access/resources.js';
import { viewOf } from '../access/view.js';
import { Metastore } from '../store/metastore.js';
import { StreamRow } from '../store/entities.js';
import type { Preparation } from '../store/preparation.js';
import { PreparationService } from '../store/preparation.service.js';
import { RetentionService } from '../store/retention.service.js';
import { withoutStream, type Snapshot } from '../store/snapshot.js';
import { TopicsService } from '../store/topics.service.js';
import { restartConnectors, sourcesOfStream } from '../connectors/connector-rows.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { pageOf } from '../pages.js';
import { findOwned, findStream, findWritable, infoOf, refuseIfMade, refuseIfRead } from './find-stream.js';
import { checkChange, checkSettings, withChanges } from './stream-settings.js';

/** What can change on a stream that a subscription writes. */
const FREE_SETTINGS: readonly string[] = [
  'timePath',
  'endPath',
  'lateness',
  'late',
  'tolerance',
  'events',
  'idleSeconds',
  'private',
  'readers',
] satisfies (keyof StreamSettings)[];

function topicsOf({ topic, rejects, settings }: StreamRow): Map<string, TopicSpec> {
  const { partitions, retention } = settings;
  const topics = new Map<string, TopicSpec>([[topic, { kind: 'records', partitions, retention }]]);
  return rejects ? topics.set(rejects, { kind: 'records', partitions: 1, retention }) : topics;
}

@Injectable()
export class StreamsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly peers: PeerRegistry,
    private readonly enforcement: EnforcementService,
    private readonly preparations: PreparationService,
    private readonly retention: RetentionService,
    private readonly settings: OptimizerSettings,
  ) {}

  /** Settings that the request leaves out stay as they are. */
  async put(name: string, request: StreamRequest, caller: Caller): Promise<StreamChange> {
    requirePublisher(caller, name);
    const change = await this.preparations.run((preparation) =>
      this.enforcement.change((snapshot) => this.#store(name, request, caller, snapshot, preparation)),
    );
    if (request.retention) {
      const stream = (await this.metastore.snapshot()).streams.get(name);
      await this.retention.apply(stream ? [...topicsOf(stream).keys()] : []);
    }
    return change;
  }

  async get(name: string, caller: Caller): Promise<StreamInfo> {
    if (!mayPublish(caller, name) && hasScope(caller, 'read')) return this.getReadable(name, caller);
    const snapshot = await this.metastore.snapshot();
    return infoOf(findWritable(name, snapshot, caller), snapshot);
  }

  async getReadable(name: string, caller: Caller): Promise<StreamInfo> {
    const view = await this.metastore.seenBy(caller);
    return infoOf(findStream(name, view), view);
  }

  async list(page: PageRequest, caller: Caller): Promise<Page<StreamInfo>> {
    const view = await this.metastore.seenBy(caller);
    return pageOf(view.streams, page, (stream) => infoOf(stream, view));
  }

  delete(name: string, caller: Caller): Promise<void> {
    return this.metastore.exclusively(async (snapshot) => {
      const stream = findOwned(name, snapshot, caller);
      requireScope(caller, 'read');
      refuseIfMade(stream, 'and goes with it');
      refuseIfRead(name, snapshot, viewOf(snapshot, caller));
      const source = sourcesOfStream(snapshot, name).at(0);
      if (source)
        throw new Refusal(409, `The stream "${name}" is fed by the source "${source.name}". Remove that first.`);
      const { routings, statistics } = withoutStream(snapshot, name);
      await this.metastore.change(
        async (manager) => {
          await manager.delete(StreamRow, { name });
          await this.topics.retire(manager, [...topicsOf(stream).keys()]);
        },
        { routings, statistics },
      );
    });
  }

  async #store(
    name: string,
    request: StreamRequest,
    caller: Caller,
    snapshot: Snapshot,
    preparation: Preparation,
  ): Promise<StreamChange> {
    const known = snapshot.streams.has(name) ? findWritable(name, snapshot, caller) : undefined;
    if (Object.keys(request).some((member) => !FREE_SETTINGS.includes(member)))
      refuseIfMade(known, `so only these can change: ${FREE_SETTINGS.join(', ')}`);
    if (request.peer !== undefined && request.peer !== known?.settings.peer) this.peers.require(request.peer);
    const before = known?.settings ?? {
      peer: this.#emptiestPeer(snapshot),
      partitions: 1,
      retention: this.settings.retention,
      owner: caller.owner,
    };
    const settings = withChanges(before, request);
    if (known && JSON.stringify(before) === JSON.stringify(settings))
      return { stream: infoOf(known, snapshot), isNew: false, hasChanged: false };
    requireOwner(caller, before.owner, `The stream "${name}"`);
    if (settings.owner !== before.owner && !isAdmin(caller))
      throw new Refusal(403, 'Only an admin can give a stream another owner.');
    if (settings.owner !== before.owner) requireKnownOwner(settings.owner as string, 'owner', caller, snapshot);
    // A token that only publishes can't give what it doesn't have.
    if (known && (settings.private !== before.private || settings.readers !== before.readers))
      requireScope(caller, 'read');
    requireQuota(caller, 'streams', known ? 0 : 1, snapshot);
    requireQuota(caller, 'streamGigabytes', gigabytesOf(settings) - (known ? gigabytesOf(before) : 0), snapshot);
    checkPrivacy(before, settings, caller, snapshot);
    checkSettings(name, settings);
    const topic = `${STREAM_PREFIX}${name.replaceAll(':', '_')}.${preparation.id.slice(0, 8)}`;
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
    const hidden = known ? viewsToHide(resourceOfStream(known), resourceOfStream(stream), snapshot) : [];
    if (known) await this.#update(known, stream, hidden, snapshot);
    else {
      preparation.requireTopics(topicsOf(stream));
      await this.topics.commit(topicsOf(stream), (manager) => manager.insert(StreamRow, stream));
    }
    return { stream: infoOf(stream, snapshot), isNew: !known, hasChanged: true, hiddenViews: namesOf(hidden) };
  }

  async #update(known: StreamRow, stream: StreamRow, hidden: readonly StreamRow[], snapshot: Snapshot): Promise<void> {
    const { name, settings } = stream;
    checkChange(name, known.settings, settings);
    await this.metastore.change(async (manager) => {
      await manager.update(StreamRow, { name }, { settings });
      if (!isDeepStrictEqual(settings.retention, known.settings.retention))
        for (const [topic, spec] of topicsOf({ ...known, settings })) await this.retention.order(manager, topic, spec);
      await hideViews(manager, hidden);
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
