import type { ReadOptions } from '#formats';
import type { Login } from '#kafka';
import type { ResultLayout } from '#plan';
import type { ListedDelivery } from './orders.js';
import type { StreamInfo } from './streams.js';

// A connector is a source or a delivery. The metastore stores their definitions as they are here.

/** Drops repeats. Of the items or results with one value at `key`, only the first in so many seconds passes. */
export interface Once {
  readonly key: string;
  readonly seconds: number;
}

interface CommonSource {
  readonly stream: string;
  readonly peer?: string;
  readonly once?: Once;
}

export const KAFKA_PRESETS = ['gcn', 'hopskotch', 'ztf', 'rubin'] as const;

export interface KafkaSource extends CommonSource {
  readonly type: 'kafka';
  readonly preset?: (typeof KAFKA_PRESETS)[number];
  readonly brokers: readonly string[];
  /** A `*` stands for any characters. */
  readonly topics: readonly string[];
  readonly from: 'start' | 'now';
  readonly tls: boolean;
  /** The certificate authorities to trust instead of the usual ones, as PEM. */
  readonly ca?: string;
  readonly login?: Login;
  readonly registry?: string;
  readonly read?: ReadOptions;
}

export interface PostgresSource extends CommonSource {
  readonly type: 'postgres';
  readonly url: string;
  readonly password?: string;
  readonly ca?: string;
  /** The source has either a table or a query. */
  readonly table?: string;
  readonly query?: string;
  /** A column whose values grow, by which new rows are found. Without it, the rows are read once. */
  readonly follow?: string;
  readonly pollSeconds: number;
  /** Whether the stream ends after the rows have been read once. */
  readonly end?: boolean;
}

export interface FolderSource extends CommonSource {
  readonly type: 'folder';
  readonly path: string;
  readonly pattern?: string;
  readonly settleSeconds: number;
  readonly read?: ReadOptions;
}

export type SourceDefinition = KafkaSource | PostgresSource | FolderSource;

/** A cap of `max` results in a period, which starts with the first of them. */
export interface RateCap {
  readonly max: number;
  readonly seconds: number;
}

interface CommonDelivery {
  readonly once?: Once;
  readonly rate?: RateCap;
}

export const BODY_FORMATS = ['json', 'xml', 'packet'] as const;
export type BodyFormat = (typeof BODY_FORMATS)[number];

export interface WebhookDelivery extends CommonDelivery {
  readonly type: 'webhook';
  readonly url: string;
  readonly secret: string;
  readonly format: BodyFormat | 'slack';
  readonly text?: string;
}

export interface EmailDelivery extends CommonDelivery {
  readonly type: 'email';
  readonly to: readonly string[];
  readonly subject?: string;
  readonly text?: string;
  readonly digestSeconds?: number;
}

export interface KafkaDelivery extends CommonDelivery {
  readonly type: 'kafka';
  /** The part of the topic's name that follows the hub's prefix. */
  readonly topic?: string;
  readonly format: BodyFormat;
  readonly key?: string;
}

export type Delivery = WebhookDelivery | EmailDelivery | KafkaDelivery;

export interface MailSettings {
  readonly url: string;
  readonly from: string;
  /** The domains and addresses that may be mailed. Without it, stored deliveries go on, but new ones are refused. */
  readonly allowed?: readonly string[];
}

/** What an owner asks of a delivery, with the positions of the results that it is about. */
export interface DeliveryAction {
  readonly kind: 'retry' | 'skip' | 'resend' | 'discard';
  readonly positions: readonly number[];
}

/** An action as the metastore keeps it, until the delivery reports that it has followed it. */
export interface DeliveryOrder {
  /** The id tells a repeated request from a new one. */
  readonly id: string;
  /** The serial counts the delivery's orders, from 1. */
  readonly serial: number;
  readonly action: DeliveryAction;
}

/** Where a delivery's state and results are stored. */
export interface DeliveryPlace extends Pick<DeliverySpec, 'id' | 'results' | 'firstResult' | 'layout'> {
  readonly checkpoint: string;
}

interface CommonSpec {
  /** The private address ranges that the connector may connect to. */
  readonly allowedTargets: readonly string[];
}

export interface SourceSpec extends CommonSpec {
  readonly kind: 'source';
  readonly name: string;
  readonly source: SourceDefinition;
  readonly stream: StreamInfo;
  /** The topic of the stream's rejects. */
  readonly rejects: string;
  readonly isPaused: boolean;
}

export interface DeliverySpec extends CommonSpec, ListedDelivery {
  /** The delivery's id, with which its idempotency keys start. */
  readonly id: string;
  readonly delivery: Delivery;
  readonly subscription: string;
  /** What a message calls the subscription. */
  readonly label: string;
  readonly results: string;
  /** This is the position in `results` of the subscription's first result, and `start` that of the first to deliver. */
  readonly firstResult: number;
  readonly start: number;
  readonly layout: ResultLayout;
  readonly topic?: string;
  readonly mail?: MailSettings;
  readonly orders: readonly DeliveryOrder[];
}

/** The deliveries that share a connector, and so their transactions. */
export interface DeliveriesSpec {
  readonly kind: 'deliveries';
  /** The connector's id. */
  readonly id: string;
  readonly generation: number;
  /** Within a generation, a later list has a higher revision. */
  readonly revision: number;
  readonly deliveries: readonly DeliverySpec[];
}

/** What a connector is to do. A source's spec does not change within a generation. */
export type ConnectorSpec = SourceSpec | DeliveriesSpec;

interface CommonStats {
  /** How many items or results `once` has dropped. */
  readonly repeats: number;
  readonly warnings: readonly string[];
  /** When the connector last brought an item, or sent a result. */
  readonly activeMs?: number;
  readonly isEnded?: boolean;
}

export interface SourceStats extends CommonStats {
  readonly accepted: number;
  readonly rejected: number;
  /** How many messages or files are waiting. */
  readonly lag?: number;
}

export interface DeliveryRetry {
  readonly attempts: number;
  /** When the next attempt is due; 0 for at once. */
  readonly atMs: number;
  readonly reason: string;
  /** The position of the result that the delivery is stuck on, if there is one. */
  readonly position?: number;
  /** The receiver is gone, so only the owner can bring about another attempt. */
  readonly isStopped?: boolean;
}

export interface DeliveryStats extends CommonStats {
  /** How far the delivery has come in the results topic. */
  readonly position: number;
  readonly delivered: number;
  readonly heldBack: number;
  /** Results that have reached nobody: they were refused, skipped, not to be had in its format, or had expired. */
  readonly refused: number;
  /** Results that wait for the owner to resend or discard them. */
  readonly setAside: number;
  /** Results that the delivery has gone past, but is still trying to send. */
  readonly retrying: number;
  readonly retry?: DeliveryRetry;
  /** The serial of the last order that the delivery has followed. */
  readonly lastOrder: number;
}

/** A delivery reports the version and pause that it runs with, once its former run has stopped. */
export interface DeliveryReport extends ListedDelivery {
  /** The stats as they were last committed. */
  readonly stats?: DeliveryStats;
  /** Why its last attempt to run has failed. */
  readonly trouble?: string;
}

/** The reports of deliveries, by their ids. */
export type DeliveryReports = Readonly<Partial<Record<string, DeliveryReport>>>;

export const CONNECTOR_STATES = ['starting', 'running', 'paused', 'stalled', 'ended'] as const;

/** A definition without its secrets. */
export type RedactedDefinition = { readonly type: string } & Readonly<Record<string, unknown>>;

export interface ConnectorHealth<Stats> {
  readonly state: (typeof CONNECTOR_STATES)[number];
  /** Why the connector has stalled, or is paused against its owner's will. */
  readonly reason?: string;
  readonly runsOn?: string;
  readonly stats?: Stats;
}

export interface SourceInfo extends ConnectorHealth<SourceStats> {
  readonly name: string;
  readonly owner?: string;
  readonly stream: string;
  readonly source: RedactedDefinition;
}

export interface DeliveryInfo extends ConnectorHealth<DeliveryStats> {
  /** The number counts the subscription's deliveries, from 1. */
  readonly number: number;
  readonly delivery: RedactedDefinition;
  readonly start: number;
  /** For a delivery to Kafka, the topic's name as clients know it. */
  readonly topic?: string;
}
