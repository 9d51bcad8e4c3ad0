import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Retention } from '#common';
import type {
  Change,
  DatasetSummary,
  Delivery,
  DeliveryOrder,
  Grant,
  PlanOperator,
  Privacy,
  Source,
  StreamSettings,
  SubscriptionRequest,
} from '#control';
import type { UnitDeclaration } from '#formats';
import type { TopicSpec } from '#log';
import type { DatasetKind, DatasetName, ExpectedColumn, Query } from '#plan';
import type { Flow, RouteEnd, Statistics } from '#planner';
import type { Progress } from '#records';
import type { Side, Succession } from '#runtime';
import type { StoredPlugin } from '../plugins/plugin-list.js';

@Entity('stream')
export class StreamRow {
  @PrimaryColumn('text') name!: string;
  @Column('text') topic!: string;
  @Column('json') settings!: StreamSettings;
  /** The subscription whose results it is: a named one, or a plan's operator. */
  @Column('uuid', { nullable: true }) producer!: string | null;
  /** The topic of what its sources have set aside. */
  @Column('text', { nullable: true }) rejects?: string | null;
  /** The owner of all its subscriptions since it last had none. Only then can its flows tell nothing of another's query. */
  @Column('text', { name: 'sole_subscriber', nullable: true }) soleSubscriber?: string | null;
  /** The units and frames that its items have declared. Null until the first come. */
  @Column('json', { nullable: true }) units?: UnitDeclaration[] | null;
}

/** The subscriptions and flows of one stream that have the same peer, requirements and plugins, and so can share pipelines. */
@Entity('pipeline_group')
export class GroupRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') stream!: string;
  /** Its place in the topology; null for the stream's own peer. */
  @Column('text', { nullable: true }) home!: string | null;
  @Column('text', { array: true }) requires!: string[];
  /** Their hashes. A plugin that hangs holds up only the pipelines that run it. */
  @Column('text', { array: true }) plugins!: string[];
  /** Set only with plugins, whose workers could otherwise carry one owner's data to another. */
  @Column('text', { nullable: true }) owner!: string | null;
  @Column('text', { nullable: true }) exchange!: string | null;
}

/** Where a pipeline runs; without a group, a source or a delivery. */
@Entity('pipeline')
export class PipelineRow {
  @PrimaryColumn('text') id!: string;
  @Column('uuid', { name: 'group_id', nullable: true }) groupId!: string | null;
  @Column('integer', { nullable: true }) partition!: number | null;
  @Column('text', { nullable: true }) peer!: string | null;
  @Column('text', { name: 'preferred_peer', nullable: true }) preferredPeer!: string | null;
  @Column('integer') generation!: number;
  @Column('boolean', { name: 'is_fallback' }) isFallback!: boolean;
  /** For a connector of deliveries, which new ones join it. */
  @Column('text', { name: 'sharing_key', nullable: true }) sharingKey?: string | null;
}

/** An edit replaces a subscription's row. To its users, the new one goes on as the first. */
export interface Origin {
  readonly id: string;
  readonly serial: number;
  readonly firstResult: number;
  /** Of the queries before the present one. */
  readonly progress: Progress;
  readonly columns: readonly ExpectedColumn[];
}

@Entity('subscription')
export class SubscriptionRow {
  @PrimaryColumn('uuid') id!: string;
  @Column({ type: 'integer', generated: 'increment' }) serial!: number;
  @Column('uuid', { name: 'group_id' }) groupId!: string;
  @Column('text') stream!: string;
  @Column('text') results!: string;
  @Column('json') starts!: number[];
  @Column('json') sides!: Side[];
  @Column('json', { nullable: true }) succession!: Succession | null;
  @Column('json') request!: SubscriptionRequest;
  /** The compiled query, and then its fallback if it has one. */
  @Column('json') queries!: Query[];
  /** The catalogues and regions that those read. */
  @Column('json') datasets!: DatasetName[];
  @Column('json') sink!: RouteEnd;
  @Column('boolean', { name: 'has_fallback' }) hasFallback!: boolean;
  @Column('boolean', { name: 'has_failure_webhook' }) hasFailureWebhook!: boolean;
  /** Names the present stall to the failure webhook. */
  @Column('uuid', { name: 'stall_id', nullable: true }) stallId!: string | null;
  @Column('boolean', { name: 'is_stall_reported' }) isStallReported!: boolean;
  @Column('boolean', { name: 'is_paused' }) isPaused!: boolean;
  /** That of its results. Null if they got the hub's default before the catalogue noted it. */
  @Column('json', { nullable: true }) retention!: Retention | null;
  @Column('json', { nullable: true }) origin!: Origin | null;
  @Column('text', { nullable: true }) owner!: string | null;
  /** The hub has paused it until its owner has room for more results. */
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
  @Column('json') definition!: Source;
  @Column('text', { nullable: true }) owner!: string | null;
}

@Entity('delivery')
export class DeliveryRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') pipeline!: string;
  /** The id that its users know. */
  @Column('uuid') subscription!: string;
  @Column('integer') number!: number;
  /** In the results topic. */
  @Column('double precision') start!: number;
  /** The plain topic that it writes. */
  @Column('text', { nullable: true }) topic!: string | null;
  @Column('json') definition!: Delivery;
  /** Its owner's latest orders, oldest first. */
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
  /** The live stream is not sampled. */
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

/** A topic's new retention, until the log has it. */
@Entity('retention_change')
export class RetentionChangeRow {
  @PrimaryColumn('text') topic!: string;
  /** Tells it from a later change of the same topic. */
  @Column('uuid') id!: string;
  @Column('json') spec!: TopicSpec;
}

@Entity('plugin')
export class PluginRow {
  /** NAME@VERSION. */
  @PrimaryColumn('text') label!: string;
  @Column('text') hash!: string;
  @Column('json') definition!: StoredPlugin;
  /** As base64; null once the version has been deleted. */
  @Column('text', { nullable: true }) package!: string | null;
  /** It stays set if the same code is published again. */
  @Column('boolean', { name: 'was_deleted', default: false }) wasDeleted!: boolean;
}

@Entity('plan')
export class PlanRow {
  @PrimaryColumn('text') id!: string;
  @Column('json') operators!: PlanOperator[];
  /** What it publishes from its codebases, as NAME@VERSION. */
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
  /** The same in all its versions. */
  @Column('json') privacy!: Privacy;
  @Column('text', { nullable: true }) owner!: string | null;
}

@Entity('token')
export class TokenRow {
  @PrimaryColumn('text') id!: string;
  @Column('json') definition!: Grant;
  @Column('timestamptz', { name: 'created_at' }) createdAt!: Date;
  @Column('timestamptz', { name: 'revoked_at', nullable: true }) revokedAt!: Date | null;
  /** Set once its time has come, in the transaction that pauses what ran on it. */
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
  @Column('json') details!: Change['details'];
}

export const ENTITIES = [
  TokenRow,
  AuditRow,
  DatasetRow,
  PluginRow,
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
