/** A position in each partition of a stream. All that is derived from a stream is addressed by the stream's positions. */
export type Positions = readonly number[];

/** A range of a reader's input that comes from one flow. It starts where the reader's previous range ends. */
export interface InputRange {
  /** The flow's id, or null for the stream itself. */
  readonly flow: string | null;
  /** Where the range ends. The last range has no end. */
  readonly until?: Positions;
}

/** What a flow carries: sieved items, the partial aggregates of count windows, or one query's results. */
export type PayloadKind = 'items' | 'panes' | 'results';

export interface Traffic {
  readonly items: number;
  readonly bytes: number;
}

export const NO_TRAFFIC: Traffic = { items: 0, bytes: 0 };

export function addTraffic(a: Traffic = NO_TRAFFIC, b: Traffic = NO_TRAFFIC): Traffic {
  return { items: a.items + b.items, bytes: a.bytes + b.bytes };
}

/** How a subscription's route is chosen. */
export const STRATEGIES = ['conventional', 'shortest-path', 'cost-based'] as const;
export type Strategy = (typeof STRATEGIES)[number];
