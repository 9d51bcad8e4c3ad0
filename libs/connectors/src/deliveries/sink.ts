import type { Batch } from '#batch';
import type { Delivery, DeliverySpec, RedactedDefinition } from '#control';
import type { SendFailure } from '#notify';
import type { Checkpoint } from '#runtime';
import type { PathReader } from '../shared/path-reader.js';
import type { NamedHost, Reach } from '../shared/reach.js';

/** How long a sending may still take after its delivery is stopped. A sending that is cut off must be repeated. */
export const SENDING_GRACE_MS = 3000;

/** One result of a subscription, as a row of a batch. */
export interface SinkResult {
  readonly batch: Batch;
  readonly row: number;
  /** The result's number among those of its subscription, counted from 1. */
  readonly number: number;
  /** An idempotency key, which is the same each time that this delivery sends the result. */
  readonly key: string;
}

/** `position` is the result's position in the results topic. */
export function resultAt(position: number, batch: Batch, row: number, { id, firstResult }: DeliverySpec): SinkResult {
  return { batch, row, number: position + 1 - firstResult, key: `${id}-${position + 1}` };
}

/** The results that the rate cap has held back since the receiver was last told. */
export interface HeldBack {
  readonly count: number;
  readonly first: number;
  readonly last: number;
}

/** One attempt to hand messages to a receiver. */
export interface Sending<Message> {
  readonly messages: readonly Message[];
  /** What the rate cap has held back before these messages. It is given only to a sink that writes no notices. */
  readonly heldBack?: HeldBack;
  /** The recipients who already have these messages from an earlier sending. */
  readonly takenBy?: readonly string[];
}

/** Where a delivery sends its results. A message is a result or a notice in the form that the receiver gets. */
export interface Sink<Message = unknown> {
  /** The most messages that one sending takes. */
  readonly messagesMax: number;
  /** If set, messages are collected for this long and then sent together. */
  readonly digestSeconds?: number;
  /** Throws an Undeliverable for a result that has no form which the receiver takes. */
  write(result: SinkResult): Message;
  /** A sink that people read tells them in a notice what the rate cap held back. Other sinks use `heldBack`. */
  writeNotice?(text: string, key: string): Message;
  /**
   * Returns a failure if only some recipients have the messages, and throws if none has. An Undeliverable sets the
   * results aside, a ReceiverGone stops the delivery, and any other error is followed by another attempt.
   */
  send(sending: Sending<Message>, stop: AbortSignal): Promise<SendFailure | undefined>;
}

export interface SinkContext {
  readonly spec: DeliverySpec;
  readonly values: PathReader;
  readonly checkpoint: Checkpoint;
  /** A sink connects to users' hosts only through this. */
  readonly reach: Reach;
}

/** The members of a definition that name values of the results, as a bare path or in a template. */
interface ValueUses {
  readonly paths?: Readonly<Record<string, string | undefined>>;
  readonly templates?: Readonly<Record<string, string | undefined>>;
}

/** A kind of delivery. Each is listed in `sink-types.ts`. */
export interface SinkType<Own extends Delivery> {
  open(delivery: Own, context: SinkContext): Sink;
  /** Lists the hosts that the user has named, so that a forbidden one is refused at once. */
  hosts(delivery: Own): readonly NamedHost[];
  /** Says where it names values of the results, so that a name which they can't have is refused at once. */
  uses(delivery: Own): ValueUses;
  /** Returns the settings that say where the results go, without secrets, for the audit log. */
  target(delivery: Own): Record<string, unknown>;
  /** Returns the definition as the REST API may show it. */
  withoutSecrets(delivery: Own): RedactedDefinition;
  /** Set if the sink sends only through `checkpoint.publish`, so that it can share the commit of its queries. */
  readonly isTransactional?: boolean;
}

export function failureOfAll(reason: string): SendFailure {
  return { reason, takenBy: [], deferred: [] };
}

export function heldBackHeader(held: HeldBack | undefined): Record<string, string> {
  return held ? { 'starglobe-held-back': `count=${held.count}, first=${held.first}, last=${held.last}` } : {};
}
