import type { PluginUse } from './plugin.js';

/** One value of a plugin's input or output. A value of the type `item` is JSON text, and null is a missing value. */
export type PluginScalar = number | bigint | string | boolean | null;
export type PluginValue = PluginScalar | readonly PluginScalar[];
/** A value for each declared input or output. */
export type PluginTuple = readonly PluginValue[];

/** What a plugin made of one item or call. */
export type PluginOutcome =
  | { readonly kind: 'write'; readonly values: PluginTuple }
  | { readonly kind: 'forward'; readonly values?: PluginTuple }
  /** The plugin threw. If it had no item, that was in a timer or in `close`. */
  | { readonly kind: 'threw'; readonly trace: string; readonly hadItem: boolean };

/** A plugin has exceeded one of its limits. `row` is the index, among the given rows, of the one that it was at. */
export class PluginStopped extends Error {
  constructor(
    message: string,
    readonly row?: number,
  ) {
    super(message);
  }
}

/** A running instance of a plugin's operator that is not pure. Calls to it must not overlap. */
export interface PluginSession {
  /** Gives the outcomes of each row. Those of the timers that a row makes due come before the row's own. */
  push(stream: number, rows: readonly PluginTuple[]): Promise<PluginOutcome[][]>;
  end(stream: number): Promise<PluginOutcome[]>;
  readonly hasEnded: boolean;
  /** Gives the entries of the state that have changed since the last call. `undefined` marks a removed one. */
  takeChanges(): Map<string, unknown>;
}

/** Runs plugins for queries. Its promises, and those of its sessions, may reject with PluginStopped. */
export interface PluginHost {
  /** Runs a function, an aggregate or a pure operator on each row. */
  map(use: PluginUse, rows: readonly PluginTuple[]): Promise<PluginOutcome[][]>;
  open(use: PluginUse, saved: ReadonlyMap<string, unknown>): PluginSession;
}

/** A subscription prefers either speed, by spreading heavy plugins over other peers, or little traffic on the links. */
export const PREFERENCES = ['speed', 'traffic'] as const;
export type Preference = (typeof PREFERENCES)[number];
