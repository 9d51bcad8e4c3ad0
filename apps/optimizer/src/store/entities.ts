import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Retention } from '#common';
import type {
  AuditChange,
  DatasetSummary,
  Delivery,
  DeliveryOrder,
  Grant,
  PlanOperator,
  PluginInfo,
  Privacy,
  SourceDefinition,
  StreamSettings,
  SubscriptionRequest,
} from '#control';
import type { UnitDeclaration } from '#formats';
import type { TopicSpec } from '#log';
import type { DatasetKind, DatasetName, ExpectedColumn, Query } from '#plan';
import type { Flow, RouteEnd, Statistics } from '#planner';
import type { MemberProgress } from '#records';
import type { SideInput, Succession } from '#runtime';

@Entity('stream')
export class StreamRow {
  @PrimaryColumn('text') name!: string;
  @Column('text') topic!: string;
  @Column('json') settings!: StreamSettings;
  /** The subscription whose results the stream is: a named subscription, or a plan's operator. */
  @Column('uuid', { nullable: true }) producer!: string | null;
  /** The topic of the messages that the stream's sources have rejected. */
  @Column('text', { nullable: true }) rejects?: string | null;
  /**
   * The owner of all subscriptions since the stream last had none, if there is just one. Only that owner is shown the
   * stream's real flows, since they then reveal nothing of another's query.
   */
  @Column('text', { name: 'sole_subscriber', nullable: true }) soleSubscriber?: string | null;
  /** The units and frames that the stream's items have declared. It is null until the first items come. */
  @Column('json', { nullable: true }) units?: UnitDeclaration[] | null;
}

/**
 * A group: those subscriptions and flows of a stream that have the same peer, requirements and plugins. They are its
 * members, and share its pipelines.
 */
@Entity('pipeline_group')
export class GroupRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') stream!: string;
  /** The group's peer in the topology, or null for the stream's own peer. */
  @Column('text', { nullable: true }) home!: string | null;
  @Column('text', { array: true }) requires!: string[];
  /** The hashes of the members' plugins. A plugin that hangs holds up only the pipelines that run it. */
  @Column('text', { array: true }) plugins!: string[];
  /** Only a group with plugins has an owner, since their workers could carry one owner's data to another. */
  @Column('text', { nullable: true }) owner!: string | null;
  @Column('text', { nullable: true }) exchange!: string | null;
}

/** Says where a pipeline runs. A row without a group is a connector: a source, or a set of deliveries. */
@Entity('pipeline')
export class PipelineRow {
  @PrimaryColumn('text') id!: string;
  @Column('uuid', { name: 'group_id', nullable: true }) groupId!: string | null;
  @Column('integer', { nullable: true }) partition!: number | null;
  @Column('text', { nullable: true }) peer!: string | null;
  @Column('text', { name: 'preferred_peer', nullable: true }) preferredPeer!: string | null;
  @Column('integer') generation!: number;
  @Column('boolean', { name: 'is_fallback' }) isFallback!: boolean;
  /** New deliveries with this key join the connector. */
  @Column('text', { name: 'sharing_key', nullable: true }) sharingKey?: string | null;
}

/** What a subscription keeps through edits. An edit replaces its row, but users go on knowing it as the first row. */
export interface EditOrigin {
  readonly id: string;
  readonly serial: number;
  readonly firstResult: number;
  /** The summed progress of the queries before the present one. */
  readonly progress: MemberProgress;
  readonly columns: readonly ExpectedColumn[];
}

@Entity('subscription')
export class SubscriptionRow {
  @PrimaryColumn('uuid') id!: string;
  @Column({ type: 'integer', generated: 'increment' }) serial!: number;
  @Column('uuid', { name: 'group_id' }) groupId!: string;
  @Column('text') stream!: string;
  @Column('text') results!: string;
  /** Where it starts in each partition of its first stream. `sides` has its further streams. */
  @Column('json') starts!: number[];
  @Column('json') sides!: SideInput[];
  @Column('json', { nullable: true }) succession!: Succession | null;
  @Column('json') request!: SubscriptionRequest;
  /** The compiled query, and then its fallback if it has one. */
  @Column('json') queries!: Query[];
  /** The catalogues and regions that the queries read. */
  @Column('json') datasets!: DatasetName[];
  @Column('json', { name: 'sink' }) routeEnd!: RouteEnd;
  @Column('boolean', { name: 'has_fallback' }) hasFallback!: boolean;
  @Column('boolean', { name: 'has_failure_webhook' }) hasFailureWebhook!: boolean;
  /** The id by which the failure webhook knows the present stall. */
  @Column('uuid', { name: 'stall_id', nullable: true }) stallId!: string | null;
  @Column('boolean', { name: 'is_stall_reported' }) isStallReported!: boolean;
  @Column('boolean', { name: 'is_paused' }) isPaused!: boolean;
  /** The retention of the results. It is null in rows of version 0.1.0, which have the hub's default. */
  @Column('json', { nullable: true }) retention!: Retention | null;
  @Column('json', { nullable: true }) origin!: EditOrigin | null;
  @Column('text', { nullable: true }) owner!: string | null;
  /** Whether the hub has paused the subscription until its owner has room for more results. */
  @Column('boolean', { name: 'is_over_quota' }) isOverQuota!: boolean;
}

/** An Idempotency-Key of a request to subscribe, or to add a delivery. */
@Entity('idempotency_key')
export class IdempotencyKeyRow {
  @PrimaryColumn('text') hash!: string;
  @Column('text') fingerprint!: string;
  /** The delivery's id, or the id by which users know the subscription. */
  @Column('uuid') made!: string;
  @Column('timestamptz', { name: 'used_at' }) usedAt!: Date;
}

@Entity('source')
export class SourceRow {
  @PrimaryColumn('text') name!: string;
  @Column('text') pipeline!: string;
  @Column('json') definition!: SourceDefinition;
  @Column('text', { nullable: true }) owner!: string | null;
}

@Entity('delivery')
export class DeliveryRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') pipeline!: string;
  /** The id by which users know the subscription. */
  @Column('uuid') subscription!: string;
  @Column('integer') number!: number;
  /** The position in the results topic of the first result to deliver. */
  @Column('double precision') start!: number;
  /** The plain topic that a delivery to Kafka writes. */
  @Column('text', { nullable: true }) topic!: string | null;
  @Column('json') definition!: Delivery;
  /** The owner's latest orders, oldest first. */
  @Column('json') orders!: DeliveryOrder[];
}

@Entity('flow')
export class FlowRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') stream!: string;
  @Column('json') definition!: Flow;
}

@Entity('statistics')
export class StatisticsRow {
  @PrimaryColumn('text') stream!: string;
  @Column('json') definition!: Statistics;
  /** Fixed statistics are not renewed by sampling the live stream. */
  @Column('boolean', { name: 'is_fixed' }) isFixed!: boolean;
}

@Entity('link')
export class LinkRow {
  @PrimaryColumn('text', { name: 'from_peer' }) from!: string;
  @PrimaryColumn('text', { name: 'to_peer' }) to!: string;
  @Column('double precision', { nullable: true }) bandwidth!: number | null;
}

/** Only peers with a declared capacity have a row. */
@Entity('peer')
export class PeerRow {
  @PrimaryColumn('text') id!: string;
  @Column('double precision') capacity!: number;
}

/** A topic that nothing refers to, and when to delete it. */
@Entity('retired_topic')
export class RetiredTopicRow {
  @PrimaryColumn('text') topic!: string;
  @Column('timestamptz') due!: Date;
}

/** A topic's new retention, which waits here until the log has taken it. */
@Entity('retention_change')
export class RetentionChangeRow {
  @PrimaryColumn('text') topic!: string;
  /** The id tells this change from a later one of the same topic. */
  @Column('uuid') id!: string;
  @Column('json') spec!: TopicSpec;
}

export type StoredPlugin = Omit<PluginInfo, 'subscriptions'>;

@Entity('plugin')
export class PluginVersionRow {
  /** A label is NAME@VERSION. */
  @PrimaryColumn('text') label!: string;
  @Column('text') hash!: string;
  @Column('json') definition!: StoredPlugin;
  /** The package as base64, or null once the version has been deleted. */
  @Column('text', { nullable: true }) package!: string | null;
  /** This stays set if the same code is published again. */
  @Column('boolean', { name: 'was_deleted', default: false }) wasDeleted!: boolean;
}

@Entity('plan')
export class PlanRow {
  @PrimaryColumn('text') id!: string;
  @Column('json') operators!: PlanOperator[];
  /** The plugins that the plan publishes from its codebases, as NAME@VERSION. */
  @Column('json') plugins!: string[];
  @Column('boolean', { name: 'is_installed' }) isInstalled!: boolean;
  @Column('text', { nullable: true }) owner!: string | null;
}

/** A version of a catalogue or a region. */
@Entity('dataset')
export class DatasetRow {
  @PrimaryColumn('text') kind!: DatasetKind;
  @PrimaryColumn('text') name!: string;
  @PrimaryColumn('integer') version!: number;
  @Column('text') topic!: string;
  @Column('json') summary!: DatasetSummary;
  @Column('timestamptz', { name: 'uploaded_at' }) uploadedAt!: Date;
  /** The privacy is the same in all versions. */
  @Column('json') privacy!: Privacy;
  @Column('text', { nullable: true }) owner!: string | null;
}

@Entity('token')
export class TokenRow {
  @PrimaryColumn('text') id!: string;
  @Column('json') definition!: Grant;
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
  @Column('timestamptz', { name: 'revoked_at', nullable: true }) revokedAt!: Date | null;
  /** This is set in the transaction that pauses what ran on the token. */
  @Column('boolean', { name: 'is_expired' }) isExpired!: boolean;
}

@Entity('audit')
export class AuditRow {
  @PrimaryColumn({ type: 'bigint', generated: 'increment' }) number!: string;
  @Column('timestamptz') time!: Date;
  @Column('text', { nullable: true }) owner!: string | null;
  @Column('text', { nullable: true }) token!: string | null;
  @Column('text') action!: string;
  @Column('text') subject!: string;
  @Column('json') details!: AuditChange['details'];
}

export const ENTITIES = [
  TokenRow,
  AuditRow,
  DatasetRow,
  PluginVersionRow,
  PlanRow,
  StreamRow,
  GroupRow,
  PipelineRow,
  SubscriptionRow,
  IdempotencyKeyRow,
  SourceRow,
  DeliveryRow,
  FlowRow,
  StatisticsRow,
  LinkRow,
  PeerRow,
  RetiredTopicRow,
  RetentionChangeRow,
];
