import { setTimeout } from 'node:timers/promises';
import type { DeliveriesSpec, DeliveryReports, SourceTally } from '#control';
import type { AdmitUnits, SchemaSource } from '#formats';
import type { Log } from '#log';

const WARNINGS_MAX = 10;

/** What a peer lends its connectors. */
export interface Surroundings {
  readonly log: Log;
  /** The roots within which folders may be watched. */
  readonly folders: readonly string[];
  /** For framed Avro from a source without a registry of its own. */
  readonly schemas?: SchemaSource;
  /** For what a source writes to the stream with this topic. */
  readonly unitsAdmissionOf: (topic: string) => AdmitUnits;
}

/** A source, or deliveries. After a failure it is spent: its memory may be ahead of its checkpoint. */
export interface Connector {
  /** A source's, as it was last committed. */
  readonly tally?: SourceTally;
  /** The deliveries' reports that have changed since the last call, or all of them. */
  takeReports?(wantsAll: boolean): DeliveryReports;
  /** Takes a later list of deliveries of the same generation. Those that are unchanged go on undisturbed. */
  follow?(spec: DeliveriesSpec): void;
  /** Runs until it has ended or is stopped. `onWorking` hears of each sign of health. */
  run(stop: AbortSignal, onWorking: () => void): Promise<void>;
}

/** Keeps the latest few, each once. */
export function withWarnings(warnings: readonly string[], more: readonly string[]): string[] {
  return [...new Set([...warnings, ...more])].slice(-WARNINGS_MAX);
}

/** Throws once it is stopped. */
export function rest(ms: number, signal: AbortSignal): Promise<void> {
  return setTimeout(Math.max(0, ms), undefined, { signal });
}
