import { areCounts } from './damage.js';
import { seal, unseal } from './envelope.js';

/** How far a subscription has come. The record that closes its results holds the last word. */
export interface Progress {
  /** Items read. */
  readonly seen: number;
  /** Items that retention removed before they were read. */
  readonly expired: number;
  readonly emitted: number;
  /** Counts an item once for each way in which it, or a value of it, was left out. */
  readonly rejected: number;
  readonly warnings: readonly string[];
  /** When it last read an item, and stored a result. */
  readonly readMs?: number;
  readonly emittedMs?: number;
  /** The time that its query has computed for. */
  readonly busyMs?: number;
  /** An estimate of what its open windows, joins and operators hold. */
  readonly memoryBytes?: number;
  /** Why it runs in a pipeline of its own, which gives way to the others. */
  readonly slowed?: string;
  readonly isEnded?: boolean;
  /** Unless it has ended too, it can be resumed. */
  readonly failure?: string;
  /** Set once it has obeyed the halt with this token, with its position in each of its streams. */
  readonly halt?: { readonly token: string; readonly positions: readonly number[] };
  /** Until its next report it moves with this cursor, which was at this position. */
  readonly cursor?: { readonly id: string; readonly position: number };
}

/** Where a cursor is, and when it came there. */
export interface CursorMark {
  readonly position: number;
  readonly movedMs?: number;
}

/** By the cursors' ids. */
export type CursorMarks = Readonly<Record<string, CursorMark | undefined>>;

/** The progress over several partitions. */
export function sumProgress(parts: readonly Progress[]): Progress {
  const sum = (key: 'seen' | 'expired' | 'emitted' | 'rejected'): number =>
    parts.reduce((total, part) => total + part[key], 0);
  const metered = (key: 'busyMs' | 'memoryBytes'): number | undefined =>
    parts.reduce((total, part) => total + (part[key] ?? 0), 0) || undefined;
  const latest = (key: 'readMs' | 'emittedMs'): number | undefined =>
    Math.max(0, ...parts.map((part) => part[key] ?? 0)) || undefined;
  return {
    seen: sum('seen'),
    expired: sum('expired'),
    emitted: sum('emitted'),
    rejected: sum('rejected'),
    warnings: [...new Set(parts.flatMap((part) => part.warnings))],
    readMs: latest('readMs'),
    emittedMs: latest('emittedMs'),
    busyMs: metered('busyMs'),
    memoryBytes: metered('memoryBytes'),
    slowed: parts.find((part) => part.slowed)?.slowed,
    isEnded: parts.length > 0 && parts.every((part) => part.isEnded),
    failure: parts.find((part) => part.failure)?.failure,
  };
}

export function encodeClosing(progress: Progress): Buffer {
  return seal('closing', progress);
}

export function decodeClosing(record: Buffer): Progress {
  const isSound = ({ seen, expired, emitted, rejected, warnings }: Progress): boolean =>
    areCounts(seen, expired, emitted, rejected) && Array.isArray(warnings);
  return unseal('closing', record, isSound)[0];
}
