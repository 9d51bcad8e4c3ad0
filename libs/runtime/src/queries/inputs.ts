import assert from 'node:assert';
import type { Routes, Wiring } from '../assignment.js';

/** A topic that holds a stretch of the stream, or what was made of it. */
export interface Input {
  readonly topic: string;
  /** Null for the stream itself. */
  readonly flow: string | null;
  /** The stream's position at the topic's position 0. */
  readonly base: number;
  /** From here on, the reader takes another input. */
  readonly until: number;
}

export const AT_SOURCE: Wiring = { legs: [{ flow: null }] };

/** Where a member that has come to `position` reads on; undefined if it stops there. */
export function inputAt(
  position: number,
  partition: number,
  { legs, stops }: Wiring,
  source: string,
  routes?: Routes,
): Input | undefined {
  const leg = legs.find(({ until }) => !until || position < until[partition]);
  const stop = stops?.[partition] ?? Infinity;
  if (!leg || position >= stop) return undefined;
  const { flow } = leg;
  const until = Math.min(stop, leg.until?.[partition] ?? Infinity);
  if (flow === null) return { topic: source, flow, base: 0, until };
  const segments = routes?.segments[flow] ?? [];
  const index = segments.findLastIndex(({ starts }) => starts[partition] <= position);
  assert(index >= 0, `no flow holds item ${position}`);
  const { topic, starts } = segments[index];
  return {
    topic,
    flow,
    base: starts[partition],
    until: Math.min(until, segments.at(index + 1)?.starts[partition] ?? Infinity),
  };
}
