import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { StreamSettings, SubscriptionRequest } from '#control';
import type { Query } from '#plan';

@Entity('stream')
export class StreamRow {
  @PrimaryColumn('text') name!: string;
  @Column('text') topic!: string;
  @Column('json') settings!: StreamSettings;
}

/** The subscriptions of one stream that have the same requirements, and so can share pipelines. */
@Entity('pipeline_group')
export class GroupRow {
  @PrimaryColumn('uuid') id!: string;
  @Column('text') stream!: string;
  @Column('text', { array: true }) requires!: string[];
  @Column('text', { nullable: true }) exchange!: string | null;
}

@Entity('pipeline')
export class PipelineRow {
  @PrimaryColumn('text') id!: string;
  @Column('uuid', { name: 'group_id' }) groupId!: string;
  @Column('integer', { nullable: true }) partition!: number | null;
  @Column('text', { nullable: true }) peer!: string | null;
  @Column('text', { name: 'preferred_peer', nullable: true }) preferredPeer!: string | null;
  @Column('integer') generation!: number;
  @Column('boolean', { name: 'is_fallback' }) isFallback!: boolean;
}

@Entity('subscription')
export class SubscriptionRow {
  @PrimaryColumn('uuid') id!: string;
  @Column({ type: 'integer', generated: 'increment' }) serial!: number;
  @Column('uuid', { name: 'group_id' }) groupId!: string;
  @Column('text') results!: string;
  @Column('json') starts!: number[];
  @Column('json') request!: SubscriptionRequest;
  /** The compiled query, and then its fallback if it has one. */
  @Column('json') queries!: Query[];
  @Column('boolean', { name: 'has_fallback' }) hasFallback!: boolean;
  @Column('boolean', { name: 'has_failure_webhook' }) hasFailureWebhook!: boolean;
  /** Names the present stall to the failure webhook. */
  @Column('uuid', { name: 'stall_id', nullable: true }) stallId!: string | null;
  @Column('boolean', { name: 'is_stall_reported' }) isStallReported!: boolean;
}

/** A topic that nothing refers to, and when to delete it. */
@Entity('retired_topic')
export class RetiredTopicRow {
  @PrimaryColumn('text') topic!: string;
  @Column('timestamptz') due!: Date;
}

export const ENTITIES = [StreamRow, GroupRow, PipelineRow, SubscriptionRow, RetiredTopicRow];
