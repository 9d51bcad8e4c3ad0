import { areCounts } from './damage.js';
import { seal, unseal } from './envelope.js';

/** How far a subscription or flow has come. The record that closes its results holds the final value. */
export interface MemberProgress {
  /** The number of items that it has read. */
  readonly seen: number;
  /** The number of items that retention removed before they were read. */
  readonly expired: number;
  readonly emitted: number;
  /** Counts an item once for each way in which it, or a value of it, was left out. */
  readonly rejected: number;
  readonly warnings: readonly string[];
  /** When it last read an item, and when it last stored a result. */
  readonly readMs?: number;
  readonly emittedMs?: number;
  /** The time that its query has computed for. */
  readonly busyMs?: number;
  /** An estimate of the memory that its open windows, joins and operators hold. */
  readonly memoryBytes?: number;
  /** The reason why it is slowed, which means that it runs in a pipeline of its own that gives way to the others. */
  readonly slowed?: string;
  readonly isEnded?: boolean;
  /** Why it has failed. A failed member can be resumed unless it has also ended. */
  readonly failure?: string;
  /** Set once it has obeyed the halt with this token, with its position in each of its streams. */
  readonly halt?: { readonly token: string; readonly positions: readonly number[] };
  /** The cursor that the member advances with until its next report, and that cursor's position at this report. */
  readonly cursor?: { readonly id: string; readonly position: number };
}

/** A cursor's position, and when the cursor reached it. */
export interface CursorMark {
  readonly position: number;
  readonly movedMs?: number;
}

/** The marks of a partition's cursors, by cursor id. */
export type CursorMarks = Readonly<Record<string, CursorMark | undefined>>;

/** Combines the progress in several partitions. */
export function sumProgress(parts: readonly MemberProgress[]): MemberProgress {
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

export function encodeClosing(progress: MemberProgress): Buffer {
  return seal('closing', progress);
}

export function decodeClosing(record: Buffer): MemberProgress {
  const isSound = ({ seen, expired, emitted, rejected, warnings }: MemberProgress): boolean =>
    areCounts(seen, expired, emitted, rejected) && Array.isArray(warnings);
  return unseal('closing', record, isSound)[0];
}
