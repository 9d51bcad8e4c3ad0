import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { In, type EntityManager } from 'typeorm';
import { owns, Refusal, requireOwner } from '#control';
import type {
  Caller,
  DatasetInfo,
  DatasetRequest,
  DatasetUpload,
  HiddenViews,
  ListPage,
  PageRequest,
  Privacy,
} from '#control';
import { MEGABYTE } from '#formats';
import { STREAM_PREFIX } from '#log';
import { DATASET_NOUNS, QueryError, splitLabel, type DatasetKind, type DatasetName } from '#plan';
import {
  checkPrivacy,
  EnforcementService,
  hiddenViewNames,
  hideViews,
  nameTaken,
  privacyAfter,
  requireQuota,
  resourceOfDataset,
  USED_BY_OTHERS,
  viewOf,
  viewsToHide,
} from '../../access/index.js';
import { pageOf } from '../../common/index.js';
import {
  DatasetRow,
  datasetsReadBy,
  fitToDatasets,
  Metastore,
  ReportCache,
  requireDataset,
  SubscriptionRow,
  TopicsService,
  versionsOf,
} from '../../store/index.js';
import type { MemberRow, Snapshot, StreamRow } from '../../store/index.js';

const VERSIONS_KEPT = 5;
const VERSIONS_MAX = 50_000;
const FOR_EVER = { seconds: 2 ** 40, bytes: 2 ** 50 };
const COLUMNS_SHOWN_MAX = 1000;

function readersOf({ groups }: Snapshot, reads: (name: DatasetName) => boolean): MemberRow[] {
  return [...groups.values()].flatMap(({ members }) => members.filter(({ datasets }) => datasets.some(reads)));
}

function isOf({ kind, name }: Pick<DatasetRow, 'kind' | 'name'>): (other: DatasetName) => boolean {
  return (other) => other.kind === kind && splitLabel(other.label).name === name;
}

/** The owner and privacy of a new version. A new name becomes the caller's, and someone else's name is refused. */
function accessOf(
  { kind, name, privacy: asked }: DatasetRequest,
  snapshot: Snapshot,
  caller: Caller,
): Pick<DatasetRow, 'owner' | 'privacy'> {
  // SQL ignores case, so a name in another case could take the place of someone else's in their queries.
  const alike = snapshot.datasets.filter((row) => row.kind === kind && row.name.toLowerCase() === name.toLowerCase());
  const known = alike.find((row) => row.name === name);
  const first = known ?? alike.at(0);
  if (first && !viewOf(snapshot, caller).datasets.includes(first)) throw nameTaken(name);
  if (first) requireOwner(caller, first.owner, `The ${DATASET_NOUNS[kind]} "${first.name}"`);
  const before = known?.privacy ?? {};
  const privacy = privacyAfter(before, asked);
  checkPrivacy(before, privacy, caller, snapshot);
  return { owner: known ? known.owner : (caller.owner ?? null), privacy };
}

/** Finds the latest version for a change to all versions, which only their owner may make. */
function requireOwned({ kind, label }: DatasetName, snapshot: Snapshot, caller: Caller): DatasetRow {
  const noun = DATASET_NOUNS[kind];
  if (splitLabel(label).version !== undefined)
    throw new Refusal(400, `This holds for all versions of a ${noun}. Give its name alone.`);
  const row = requireDataset({ kind, label }, viewOf(snapshot, caller).datasets);
  requireOwner(caller, row.owner, `The ${noun} "${label}"`);
  return row;
}

/** Keeps the datasets: catalogues and regions. Each version is a topic that never changes, so peers can cache it. */
@Injectable()
export class DatasetsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly reports: ReportCache,
    private readonly enforcement: EnforcementService,
  ) {}

  /** Creates the topic to which a gateway writes a new version before it calls `put`. */
  async prepare(upload: DatasetRequest, caller: Caller): Promise<string> {
    accessOf(upload, await this.metastore.snapshot(), caller);
    const topic = `${STREAM_PREFIX}${upload.kind}.${randomUUID()}`;
    await this.topics.lend(topic, { kind: 'records', partitions: 1, retention: FOR_EVER });
    return topic;
  }

  async put(upload: DatasetUpload, caller: Caller): Promise<DatasetInfo & HiddenViews> {
    const { kind, name, topic, summary } = upload;
    const { version, hidden } = await this.enforcement.change(async (snapshot) => {
      const known = snapshot.datasets.find((row) => row.topic === topic);
      if (known) return { version: known.version, hidden: [] };
      if (snapshot.datasets.length >= VERSIONS_MAX)
        throw new Refusal(409, `The hub has its limit of ${VERSIONS_MAX} versions of catalogues and regions.`);
      const earlier = versionsOf(kind, name, snapshot.datasets);
      const row = {
        kind,
        name,
        ...accessOf(upload, snapshot, caller),
        version: (earlier.at(-1)?.version ?? 0) + 1,
        topic,
        summary,
        uploadedAt: new Date(),
      };
      await this.#requireFit(row, snapshot, caller);
      const isPinned = (old: DatasetRow): boolean =>
        readersOf(snapshot, (own) => own.kind === kind && own.label === `${name}@${old.version}`).length > 0;
      const dropped = earlier.slice(0, 1 - VERSIONS_KEPT).filter((old) => !isPinned(old));
      const freed = dropped.reduce((sum, old) => sum + old.summary.bytes, 0);
      requireQuota(caller, 'catalogMegabytes', (summary.bytes - freed) / MEGABYTE, snapshot);
      const views = await this.#store(row, dropped, snapshot, async (manager) => {
        if (!(await this.topics.keep(manager, topic))) throw new Refusal(409, 'The upload took too long. Try again.');
        await manager.save(DatasetRow, row);
        await this.#remove(manager, dropped);
      });
      return { version: row.version, hidden: views };
    });
    return { ...(await this.get({ kind, label: `${name}@${version}` }, caller)), hiddenViews: hiddenViewNames(hidden) };
  }

  async get(name: DatasetName, caller: Caller): Promise<DatasetInfo> {
    const snapshot = await this.metastore.snapshot();
    return this.#infoOf(requireDataset(name, viewOf(snapshot, caller).datasets), snapshot, caller);
  }

  async list(kind: DatasetKind, page: PageRequest, caller: Caller): Promise<ListPage<DatasetInfo>> {
    const snapshot = await this.metastore.snapshot();
    const { datasets } = viewOf(snapshot, caller);
    const latest = new Map(datasets.filter((row) => row.kind === kind).map((row) => [row.name, row]));
    return pageOf(latest, page, (row) => this.#infoOf(row, snapshot, caller));
  }

  /** Sets the privacy of all versions. */
  async setPrivacy(name: DatasetName, asked: Privacy, caller: Caller): Promise<DatasetInfo & HiddenViews> {
    const hidden = await this.enforcement.change((snapshot) => {
      const latest = requireOwned(name, snapshot, caller);
      const access = accessOf({ ...latest, privacy: asked }, snapshot, caller);
      return this.#store({ ...latest, ...access }, [latest], snapshot);
    });
    return { ...(await this.get(name, caller)), hiddenViews: hiddenViewNames(hidden) };
  }

  /** Deletes all versions. */
  delete({ kind, label }: DatasetName, caller: Caller): Promise<void> {
    return this.metastore.exclusively(async (snapshot) => {
      const reads = isOf(requireOwned({ kind, label }, snapshot, caller));
      const reader = readersOf(viewOf(snapshot, caller), reads).at(0);
      if (!reader && readersOf(snapshot, reads).length > 0)
        throw new Refusal(409, `The ${DATASET_NOUNS[kind]} "${label}" ${USED_BY_OTHERS}`);
      if (reader)
        throw new Refusal(
          409,
          `The ${DATASET_NOUNS[kind]} "${label}" has subscriptions, such as ${reader.origin?.id ?? reader.id}. Remove them first.`,
        );
      const versions = versionsOf(kind, label, snapshot.datasets);
      await this.metastore.change((manager) => this.#remove(manager, versions), {
        datasets: snapshot.datasets.filter((row) => !versions.includes(row)),
      });
    });
  }

  /** Stores `latest` in place of `replaced`, and gives all versions its privacy. Returns the views that this hides. */
  async #store(
    latest: DatasetRow,
    replaced: readonly DatasetRow[],
    snapshot: Snapshot,
    write?: (manager: EntityManager) => Promise<void>,
  ): Promise<StreamRow[]> {
    const { kind, name, privacy } = latest;
    const versions = versionsOf(kind, name, snapshot.datasets);
    const hidden = viewsToHide(resourceOfDataset(versions.at(-1) ?? latest), resourceOfDataset(latest), snapshot);
    const kept = snapshot.datasets
      .filter((row) => !replaced.includes(row))
      .map((row) => (versions.includes(row) ? { ...row, privacy } : row));
    await this.metastore.change(
      async (manager) => {
        await write?.(manager);
        await manager.update(DatasetRow, { kind, name }, { privacy });
        await hideViews(manager, hidden);
      },
      { datasets: [...kept, latest] },
    );
    return hidden;
  }

  async #remove(manager: EntityManager, rows: readonly DatasetRow[]): Promise<void> {
    const topics = rows.map(({ topic }) => topic);
    await manager.delete(DatasetRow, { topic: In(topics) });
    await this.topics.retire(manager, topics);
  }

  /** Refuses a version that lacks a column which a subscription reads, since that would silently get no results. */
  async #requireFit(row: DatasetRow, snapshot: Snapshot, caller: Caller): Promise<void> {
    const rows = [...snapshot.datasets, row];
    for (const { id, owner } of readersOf(snapshot, ({ kind, label }) => kind === row.kind && label === row.name)) {
      const { queries } = await this.metastore.rows.findOneByOrFail(SubscriptionRow, { id });
      try {
        for (const query of queries) fitToDatasets(query, rows);
      } catch (error) {
        if (!(error instanceof QueryError)) throw error;
        throw new Refusal(
          409,
          owns(caller, owner)
            ? `The subscription ${id} can't read the new version, so the old one stays: ${error.message}`
            : "Someone else's subscription can't read the new version, so the old one stays. Keep all that it had.",
        );
      }
    }
  }

  #infoOf(row: DatasetRow, snapshot: Snapshot, caller: Caller): DatasetInfo {
    const { kind, name, version, uploadedAt } = row;
    const { fields, ...summary } = row.summary;
    const versions = versionsOf(kind, name, snapshot.datasets);
    const columns = fields?.flatMap(({ children }) => children.filter((child) => child.kind !== 'text'));
    return {
      name,
      owner: row.owner ?? undefined,
      ...row.privacy,
      version,
      uploadedAt: uploadedAt.toISOString(),
      ...summary,
      columns: columns && [...new Set(columns.map((column) => column.name))].slice(0, COLUMNS_SHOWN_MAX),
      versions: versions.map((other) => other.version),
      subscriptions: readersOf(viewOf(snapshot, caller), isOf(row)).length,
      inForce: this.#isInForce(row, snapshot),
    };
  }

  /** Whether each pipeline that reads the dataset's latest version has reported this one, or a later one. */
  #isInForce({ kind, name, version }: DatasetRow, { groups, datasets }: Snapshot): boolean {
    const accepted = versionsOf(kind, name, datasets).filter((row) => row.version >= version);
    const isAccepted = (topic: string): boolean => accepted.some((row) => row.topic === topic);
    return [...groups.values()]
      .filter((group) => datasetsReadBy(group, datasets).some((own) => own.kind === kind && own.label === name))
      .flatMap(({ pipelines }) => pipelines.filter(({ partition }) => partition !== null))
      .every((pipeline) =>
        this.reports.report(pipeline)?.datasets?.some((own) => own.label === name && isAccepted(own.topic)),
      );
  }
}
