import type { UnitDeclaration } from '#formats';
import type { Member } from '#runtime';
import type { DatasetKind, DatasetName, Traffic } from '#plan';
import type { PeerLink, Statistics } from '#planner';
import type { CursorMarks, MemberProgress } from '#records';
import type { By, Grant, Grants, HiddenViews, OwnerConsumption, Privacy, TokenInfo } from './access.js';
import type { AuditEntry, AuditRequest } from './audit.js';
import type {
  Delivery,
  DeliveryAction,
  DeliveryPlace,
  DeliveryReports,
  DeliverySpec,
  DeliveryStats,
  SourceDefinition,
  SourceInfo,
  SourceSpec,
  SourceStats,
} from './connectors.js';
import type { DatasetInfo, DatasetRequest, DatasetLocation, DatasetUpload } from './datasets.js';
import type { Explanation, FlowInfo, Network } from './network.js';
import type { Orders } from './orders.js';
import type { Overview } from './overview.js';
import type { ListPage, PageRequest } from './pages.js';
import type { PlanInfo, PlanRequest, PluginInfo, PluginLogLine, PluginUpload } from './plugins.js';
import type { ProblemDetails } from './refusal.js';
import type { QueryChoice, RunnableQuery } from './runnable-query.js';
import type { StatementOutcome, StatementRequest } from './statements.js';
import type { StatisticsInfo, StreamChange, StreamInfo, StreamRequest } from './streams.js';
import type { SubscriptionEdit, SubscriptionInfo, SubscriptionRequest } from './subscriptions.js';

/** The message pattern of all requests to the optimizer. */
export const REQUEST_PATTERN = 'control';
/** The pattern that tells all peers of a change. It only saves them the wait for their next heartbeat. */
export const NUDGE_PATTERN = 'nudges';

/** The pattern by which peers send each other parts of heavy plugins' work, and the answers. */
export const WORK_PATTERN = 'work';

/** A peer's report on a pipeline or a connector. */
export interface RunReport {
  readonly id: string;
  readonly generation: number;
  /** A run that is fenced waits for a new generation. */
  readonly state: 'opening' | 'running' | 'fenced';
  /** Why its last attempt failed. */
  readonly trouble?: string;
}

export interface ConnectorReport extends RunReport {
  /** A source's stats, as they were last committed. */
  readonly stats?: SourceStats;
  /** The deliveries that have changed since the last report that was answered. */
  readonly deliveries?: DeliveryReports;
}

export interface PipelineReport extends RunReport {
  readonly load: number;
  /** `busyMs` and `traffic`, which goes by the flow that was read, are totals since the peer got this generation. */
  readonly busyMs: number;
  readonly traffic: Readonly<Record<string, Traffic>>;
  readonly itemsRead: number;
  readonly position?: number;
  /** The catalogues and regions that the pipeline's present step reads. */
  readonly datasets?: readonly DatasetLocation[];
  /** The progress of each member that has changed since the last report that was answered. */
  readonly progress: Readonly<Record<string, MemberProgress>>;
  /** The cursors' positions. They are no newer than any progress that has yet to be reported. */
  readonly marks?: CursorMarks;
}

export interface Heartbeat {
  readonly peer: string;
  /** The incarnation tells apart two processes with one peer's id. */
  readonly incarnation: string;
  readonly labels: readonly string[];
  /** The roots within which the peer may watch folders. */
  readonly folders: readonly string[];
  readonly site?: string;
  readonly state: 'up' | 'draining' | 'left';
  readonly load: number;
  readonly residentBytes: number;
  /** The cursor of the last orders that the peer got. */
  readonly cursor?: string;
  readonly pipelines: readonly PipelineReport[];
  /** The connectors that have changed since the last heartbeat that was answered. */
  readonly connectors: readonly ConnectorReport[];
  /** What each plugin has logged since the last heartbeat, by its hash. */
  readonly pluginLogs?: Readonly<Record<string, readonly PluginLogLine[]>>;
}

/** A request's Idempotency-Key, in a form that gives neither the key nor the request away. */
export interface IdempotencyKey {
  /** A hash of the key and its owner. */
  readonly hash: string;
  /** A hash of the request's body. */
  readonly fingerprint: string;
}

export interface Subscribed extends SubscriptionInfo {
  /** The webhooks' secrets by delivery number. A repeated request needs them, since the first answer was lost. */
  readonly secrets: Readonly<Record<number, string | undefined>>;
}

/**
 * The requests that the optimizer answers. Each can be repeated safely. A request without a caller is one that gateways
 * and peers make for themselves, or that only admins may make.
 */
export interface OptimizerApi {
  putStream(request: By<{ name: string; settings: StreamRequest }>): Promise<StreamChange>;
  /** Answers the stream's readers, and also those who may only publish to it. */
  getStream(request: By<{ name: string }>): Promise<StreamInfo>;
  getReadableStream(request: By<{ name: string }>): Promise<StreamInfo>;
  listStreams(request: By<PageRequest>): Promise<ListPage<StreamInfo>>;
  /** A gateway ends a stream by itself, and says so for the audit log. */
  noteStreamEnd(request: By<{ name: string }>): Promise<void>;
  deleteStream(request: By<{ name: string }>): Promise<void>;
  /** Adds the declarations to those of the stream with this topic, unless one disagrees. Returns all that hold. */
  settleUnits(request: { topic: string; declarations: readonly UnitDeclaration[] }): Promise<UnitDeclaration[]>;
  getStatistics(request: By<{ name: string }>): Promise<StatisticsInfo>;
  putStatistics(request: By<{ name: string; statistics: Statistics; isFixed: boolean }>): Promise<StatisticsInfo>;
  explain(request: By<{ request: SubscriptionRequest }>): Promise<Explanation>;
  explainSubscription(request: By<{ id: string }>): Promise<Explanation>;
  compile(request: By<{ choice: QueryChoice }>): Promise<RunnableQuery>;
  subscribe(
    request: By<{ id: string; request: SubscriptionRequest; deliver: readonly Delivery[]; key?: IdempotencyKey }>,
  ): Promise<Subscribed>;
  /** `edit` is a new id, by which a repeat of this request is recognized. */
  editSubscription(request: By<SubscriptionEdit & { id: string; edit: string }>): Promise<SubscriptionInfo>;
  pauseSubscription(request: By<{ id: string; isPaused: boolean }>): Promise<SubscriptionInfo>;
  /** `id` is for the new delivery. A request that repeats a key gets the first one's delivery, with its secret. */
  addDelivery(
    request: By<{ subscription: string; id: string; delivery: Delivery; after?: number; key?: IdempotencyKey }>,
  ): Promise<{ id: string; number: number; secret?: string }>;
  putDelivery(
    request: By<{ subscription: string; number: number; delivery: Delivery; keepsSecret: boolean }>,
  ): Promise<void>;
  deleteDelivery(request: By<{ subscription: string; number: number }>): Promise<void>;
  locateDelivery(
    request: By<{ subscription: string; number: number }>,
  ): Promise<DeliveryPlace & { stats?: DeliveryStats }>;
  /** `id` names the order. */
  orderDelivery(
    request: By<{ subscription: string; number: number; id: string; action: DeliveryAction }>,
  ): Promise<void>;
  /** `privacy` is for the source's stream. */
  putSource(
    request: By<{ name: string; source: SourceDefinition; privacy: Privacy }>,
  ): Promise<SourceInfo & HiddenViews & { isNew: boolean }>;
  getSource(request: By<{ name: string }>): Promise<SourceInfo>;
  listSources(request: By<PageRequest>): Promise<ListPage<SourceInfo>>;
  deleteSource(request: By<{ name: string }>): Promise<void>;
  /** The topic of a stream's rejects; null if it has never had a source. */
  rejectsOf(request: By<{ stream: string }>): Promise<string | null>;
  getSubscription(request: By<{ id: string }>): Promise<SubscriptionInfo>;
  /** Picks the subscriptions that have failed, each with the progress at which it stands. */
  failedSubscriptions(request: { ids: readonly string[] }): Promise<[id: string, last: MemberProgress][]>;
  listSubscriptions(request: By<PageRequest>): Promise<ListPage<SubscriptionInfo>>;
  unsubscribe(request: By<{ id: string }>): Promise<void>;
  migrate(request: By<{ id: string; peer: string; partition?: number }>): Promise<void>;
  drain(request: By<{ peer: string }>): Promise<void>;
  network(request: By): Promise<Network>;
  overview(request: By): Promise<Overview>;
  putLink(request: By<PeerLink>): Promise<void>;
  deleteLink(request: By<{ from: string; to: string }>): Promise<void>;
  putCapacity(request: By<{ peer: string; capacity: number | null }>): Promise<void>;
  listFlows(request: By<PageRequest>): Promise<ListPage<FlowInfo>>;
  publishPlugin(
    request: By<{ upload: PluginUpload; privacy: Privacy }>,
  ): Promise<PluginInfo & HiddenViews & { isNew: boolean }>;
  setPluginPrivacy(request: By<{ name: string; privacy: Privacy }>): Promise<PluginInfo & HiddenViews>;
  /** `label` is NAME@VERSION, or NAME for its default version. */
  getPlugin(request: By<{ label: string }>): Promise<PluginInfo>;
  listPlugins(request: By<PageRequest>): Promise<ListPage<PluginInfo>>;
  deletePlugin(request: By<{ label: string }>): Promise<void>;
  pluginLog(request: By<{ label: string }>): Promise<PluginLogLine[]>;
  /** Gives a plugin's package as base64, or null if it has been deleted. */
  pluginPackage(request: { hash: string }): Promise<string | null>;
  /** Creates a topic for a new version, which is deleted unless `putDataset` follows. */
  prepareDataset(request: By<DatasetRequest>): Promise<string>;
  putDataset(request: By<DatasetUpload>): Promise<DatasetInfo & HiddenViews>;
  setDatasetPrivacy(request: By<DatasetName & { privacy: Privacy }>): Promise<DatasetInfo & HiddenViews>;
  getDataset(request: By<DatasetName>): Promise<DatasetInfo>;
  listDatasets(request: By<PageRequest & { kind: DatasetKind }>): Promise<ListPage<DatasetInfo>>;
  deleteDataset(request: By<DatasetName>): Promise<void>;
  /** This request and `installPlan` may be refused when they are repeated. */
  runStatement(request: By<StatementRequest>): Promise<StatementOutcome>;
  installPlan(request: By<PlanRequest>): Promise<PlanInfo>;
  getPlan(request: By<{ id: string }>): Promise<PlanInfo>;
  listPlans(request: By<PageRequest>): Promise<ListPage<PlanInfo>>;
  deletePlan(request: By<{ id: string }>): Promise<void>;
  exportPlan(request: By<{ subscription: string }>): Promise<string>;
  addToken(request: By<{ grant: Grant }>): Promise<TokenInfo>;
  getToken(request: { id: string }): Promise<TokenInfo>;
  listTokens(request: PageRequest): Promise<ListPage<TokenInfo>>;
  revokeToken(request: By<{ id: string }>): Promise<TokenInfo>;
  /** Lists what the caller's owner consumes. An admin gets every owner who has subscriptions. */
  listConsumption(request: By): Promise<OwnerConsumption[]>;
  listAudit(request: AuditRequest): Promise<ListPage<AuditEntry>>;
  grants(request: { revision?: string }): Promise<Grants>;
  heartbeat(request: Heartbeat): Promise<Orders>;
  /** Gives as many of the members as fit in one message, with null for each that was removed. */
  members(request: { ids: readonly string[] }): Promise<(Member | null)[]>;
  /** Gives null if the source was removed. */
  sourceSpec(request: { id: string }): Promise<SourceSpec | null>;
  /** Gives as many specs as fit in one message, with null for each that was removed or has another version. */
  deliverySpecs(request: { versions: readonly string[] }): Promise<(DeliverySpec | null)[]>;
}

export type RequestName = keyof OptimizerApi;
export type RequestOf<Name extends RequestName> = Parameters<OptimizerApi[Name]>[0];
export type AnswerOf<Name extends RequestName> = Awaited<ReturnType<OptimizerApi[Name]>>;

export interface ControlRequest {
  readonly name: RequestName;
  readonly body: unknown;
}

export type ControlReply =
  { readonly answer: unknown; readonly problem?: undefined } | { readonly problem: ProblemDetails };
