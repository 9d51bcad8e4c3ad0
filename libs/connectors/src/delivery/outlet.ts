import type { Batch } from '#batch';

/** One result. */
export interface Result {
  readonly batch: Batch;
  readonly row: number;
  /** Among the subscription's, from 1. */
  readonly number: number;
  /** The same each time that this delivery sends it. */
  readonly key: string;
}

/** The results that the rate cap has held back since the receiver was last told. */
export interface HeldBack {
  readonly count: number;
  readonly first: number;
  readonly last: number;
}

/** A result that can never be sent, so that trying again would only hold up the rest. */
export class Undeliverable extends Error {}

/** The receiver has asked for a pause. */
export class Deferred extends Error {
  constructor(
    message: string,
    readonly waitMs: number,
  ) {
    super(message);
  }
}

/** Where results go. */
export interface Outlet<Letter = unknown> {
  /** How many letters one sending takes. */
  readonly lettersMax: number;
  /** Throws an Undeliverable. */
  write(result: Result): Letter;
  /** Returns warnings. Any error but an Undeliverable means that it is tried again. */
  send(letters: readonly Letter[], heldBack: HeldBack | undefined, stop: AbortSignal): Promise<string[]>;
  /** An outlet to people tells them in a message of its own. Others tell with the next result. */
  notify?(text: string, key: string, stop: AbortSignal): Promise<string[]>;
}

export function heldBackHeader(held: HeldBack | undefined): Record<string, string> {
  return held ? { 'starglobe-held-back': `count=${held.count}, first=${held.first}, last=${held.last}` } : {};
}
