/** A position in each partition of a stream. All that is derived from a stream is addressed by the stream's positions. */
export type Positions = readonly number[];

/** Where a reader gets its input, from the end of the leg before. */
export interface InputRange {
  /** Null for the stream itself. */
  readonly flow: string | null;
  /** Absent on the last leg. */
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
