import { setTimeout } from 'node:timers/promises';
import type { AdmitUnits, SchemaSource } from '#formats';

const WARNINGS_MAX = 10;

/** What a peer lends its connectors. */
export interface Surroundings {
  /** The roots within which folders may be watched. */
  readonly folders: readonly string[];
  /** For framed Avro from a source without a registry of its own. */
  readonly schemas?: SchemaSource;
  /** For what a source writes to the stream with this topic. */
  readonly unitsAdmissionOf: (topic: string) => AdmitUnits;
}

/** Keeps the latest few, each once. */
export function withWarnings(warnings: readonly string[], more: readonly string[]): string[] {
  return [...new Set([...warnings, ...more])].slice(-WARNINGS_MAX);
}

/** Throws once it is stopped. */
export function rest(ms: number, signal: AbortSignal): Promise<void> {
  return setTimeout(Math.max(0, ms), undefined, { signal });
}
