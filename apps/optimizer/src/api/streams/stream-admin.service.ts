import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { hasScope, isAdmin, mayPublish, Refusal, requireOwner, requirePublisher, requireScope } from '#control';
import type { Caller, ListPage, PageRequest, StreamChange, StreamInfo, StreamRequest, StreamSettings } from '#control';
import { atSite, STREAM_PREFIX, type TopicSpec } from '#log';
import {
  checkPrivacy,
  EnforcementService,
  findOwned,
  findStream,
  findWritable,
  gigabytesOf,
  hiddenViewNames,
  hideViews,
  refuseIfDerived,
  refuseIfRead,
  requireKnownOwner,
  requireQuota,
  resourceOfStream,
  streamInfoOf,
  viewOf,
  viewsToHide,
} from '../../access/index.js';
import { OptimizerSettings, pageOf } from '../../common/index.js';
import {
  Metastore,
  PeerRegistry,
  PreparationService,
  restartConnectors,
  RetentionService,
  sourcesOfStream,
  StreamRow,
  TopicsService,
  withoutStream,
} from '../../store/index.js';
import type { Preparation, Snapshot } from '../../store/index.js';
import { checkChange, checkSettings, withChanges } from './stream-settings.js';

/** The settings that can change on a stream that a subscription writes. */
const VIEW_SETTINGS: readonly string[] = [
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

/** Makes, changes and removes streams. */
@Injectable()
export class StreamAdminService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly peers: PeerRegistry,
    private readonly enforcement: EnforcementService,
    private readonly preparations: PreparationService,
    private readonly retention: RetentionService,
    private readonly settings: OptimizerSettings,
  ) {}

  /** Creates or changes a stream. Settings that the request leaves out stay as they are. */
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
    return streamInfoOf(findWritable(name, snapshot, caller), snapshot);
  }

  async getReadable(name: string, caller: Caller): Promise<StreamInfo> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    return streamInfoOf(findStream(name, view), view);
  }

  async list(page: PageRequest, caller: Caller): Promise<ListPage<StreamInfo>> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    return pageOf(view.streams, page, (stream) => streamInfoOf(stream, view));
  }

  delete(name: string, caller: Caller): Promise<void> {
    return this.metastore.exclusively(async (snapshot) => {
      const stream = findOwned(name, snapshot, caller);
      requireScope(caller, 'read');
      refuseIfDerived(stream, 'and goes with it');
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
    if (Object.keys(request).some((member) => !VIEW_SETTINGS.includes(member)))
      refuseIfDerived(known, `so only these can change: ${VIEW_SETTINGS.join(', ')}`);
    if (request.peer !== undefined && request.peer !== known?.settings.peer) this.peers.require(request.peer);
    const before = known?.settings ?? {
      peer: this.#emptiestPeer(snapshot),
      partitions: 1,
      retention: this.settings.retention,
      owner: caller.owner,
    };
    const settings = withChanges(before, request);
    if (known && JSON.stringify(before) === JSON.stringify(settings))
      return { stream: streamInfoOf(known, snapshot), isNew: false, hasChanged: false };
    requireOwner(caller, before.owner, `The stream "${name}"`);
    if (settings.owner !== before.owner && !isAdmin(caller))
      throw new Refusal(403, 'Only an admin can give a stream another owner.');
    if (settings.owner !== before.owner) requireKnownOwner(settings.owner as string, 'owner', caller, snapshot);
    // A token that may only publish can't let others read.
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
    return {
      stream: streamInfoOf(stream, snapshot),
      isNew: !known,
      hasChanged: true,
      hiddenViews: hiddenViewNames(hidden),
    };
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
    return this.peers.available().sort((a, b) => count(a) - count(b))[0];
  }
}
