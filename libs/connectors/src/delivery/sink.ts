import type { Batch } from '#batch';
import type { DeliverySpec } from '#control';
import type { Failure } from '#notify';

/** How long a sending may still take once its delivery is stopped. One that is cut off has to be repeated. */
export const SENDING_GRACE_MS = 3000;

/** One result. */
export interface Result {
  readonly batch: Batch;
  readonly row: number;
  /** Among the subscription's, from 1. */
  readonly number: number;
  /** The same each time that this delivery sends it. */
  readonly key: string;
}

/** `position` is the result's in the results topic. */
export function resultAt(position: number, batch: Batch, row: number, { id, firstResult }: DeliverySpec): Result {
  return { batch, row, number: position + 1 - firstResult, key: `${id}-${position + 1}` };
}

/** The results that the rate cap has held back since the receiver was last told. */
export interface HeldBack {
  readonly count: number;
  readonly first: number;
  readonly last: number;
}

export interface Sending<Letter> {
  readonly letters: readonly Letter[];
  /** What the rate cap has held back before them, for an outlet that writes no notices. */
  readonly heldBack?: HeldBack;
  /** The recipients who have these letters from an earlier sending. */
  readonly takenBy?: readonly string[];
}

/** Where results go. A letter is a result or a notice in the form that the receiver gets. */
export interface Sink<Letter = unknown> {
  /** How many letters one sending takes. */
  readonly lettersMax: number;
  /** Throws an Undeliverable. */
  write(result: Result): Letter;
  /** An outlet to people tells them what was held back in a message of its own. Others tell with the next result. */
  writeNotice?(text: string, key: string): Letter;
  /** Returns a Failure if only some recipients have the letters, and throws if none has. */
  send(sending: Sending<Letter>, stop: AbortSignal): Promise<Failure | undefined>;
}

export function failureOfAll(reason: string): Failure {
  return { reason, takenBy: [], deferred: [] };
}

export function heldBackHeader(held: HeldBack | undefined): Record<string, string> {
  return held ? { 'starglobe-held-back': `count=${held.count}, first=${held.first}, last=${held.last}` } : {};
}
