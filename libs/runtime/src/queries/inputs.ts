import assert from 'node:assert';
import type { Routes, Wiring } from '../assignment.js';

/** The topic that a task reads for a range of the stream's positions: the stream's own, or a segment of a flow. */
export interface TaskInput {
  readonly topic: string;
  /** Null for the stream itself. */
  readonly flow: string | null;
  /** The stream's position at the topic's position 0. */
  readonly base: number;
  /** The position in the stream at which the task must switch to another input. */
  readonly until: number;
}

export const READS_STREAM: Wiring = { legs: [{ flow: null }] };

/** The input that a member reads at `position`. Undefined if the member stops there. */
export function inputAt(
  position: number,
  partition: number,
  { legs, stops }: Wiring,
  streamTopic: string,
  routes?: Routes,
): TaskInput | undefined {
  const range = legs.find(({ until }) => !until || position < until[partition]);
  const stop = stops?.[partition] ?? Infinity;
  if (!range || position >= stop) return undefined;
  const { flow } = range;
  const until = Math.min(stop, range.until?.[partition] ?? Infinity);
  if (flow === null) return { topic: streamTopic, flow, base: 0, until };
  const segments = routes?.segments[flow] ?? [];
  const index = segments.findLastIndex(({ starts }) => starts[partition] <= position);
  assert(index >= 0, `no flow holds item ${position}`);
  const { topic, starts } = segments[index];
  const nextStart = segments.at(index + 1)?.starts[partition] ?? Infinity;
  return { topic, flow, base: starts[partition], until: Math.min(until, nextStart) };
}
