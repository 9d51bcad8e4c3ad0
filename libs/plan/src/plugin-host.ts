import type { PluginUse } from './plugin.js';

/** An `item` is JSON text. Null is missing. */
export type PluginScalar = number | bigint | string | boolean | null;
export type PluginValue = PluginScalar | readonly PluginScalar[];
/** A value for each declared input or output. */
export type PluginRow = readonly PluginValue[];

/** What a plugin made of one item or call. */
export type Outcome =
  | { readonly kind: 'write'; readonly values: PluginRow }
  | { readonly kind: 'forward'; readonly values?: PluginRow }
  /** Without an item, it threw in a timer or in `close`. */
  | { readonly kind: 'threw'; readonly trace: string; readonly hadItem: boolean };

/** A plugin has passed one of its limits. `row` is the one that it was at, among those that it was given. */
export class PluginStopped extends Error {
  constructor(
    message: string,
    readonly row?: number,
  ) {
    super(message);
  }
}

/** A running operator that is not pure. Calls must not overlap. */
export interface PluginSession {
  /** The outcomes of each row, with those of the timers that it made due first. */
  push(stream: number, rows: readonly PluginRow[]): Promise<Outcome[][]>;
  end(stream: number): Promise<Outcome[]>;
  readonly hasEnded: boolean;
  /** The entries of its state that changed since the last call; `undefined` removes one. */
  takeChanges(): Map<string, unknown>;
}

/** Where queries run plugins. Its promises, and a session's, may reject with PluginStopped. */
export interface PluginHost {
  /** Runs a function, an aggregate or a pure operator on each row. */
  map(use: PluginUse, rows: readonly PluginRow[]): Promise<Outcome[][]>;
  open(use: PluginUse, saved: ReadonlyMap<string, unknown>): PluginSession;
}

/** What a subscription wants most of heavy plugins: to spread their work over other peers, or to keep it off the links. */
export const PREFERENCES = ['speed', 'traffic'] as const;
export type Preference = (typeof PREFERENCES)[number];
