import type { RedactedDefinition, SourceDefinition } from '#control';
import type { AdmitUnits, MessageSettings, ParsedPart, ReadOptions, SchemaSource } from '#formats';
import type { Checkpoint } from '#runtime';
import type { Reject } from '#records';
import type { NamedHost, Reach } from '../shared/reach.js';

/** Input that can't become an item. It is stored as a reject. */
export type Fault = Pick<Reject, 'position' | 'reason' | 'bytes'>;

/** What a feed brings at one time. It is committed together with the entries that the feed has set until then. */
export interface SourceBatch {
  readonly parts?: readonly ParsedPart[];
  /** The number of rows at the start of the first part that were brought earlier, and are left out. */
  readonly skipped?: number;
  readonly faults?: readonly Fault[];
  readonly lag?: number;
  /** Warnings about the present state. They replace those of the previous source batch. */
  readonly cautions?: readonly string[];
}

/** What a feed reads with. It keeps its place in `checkpoint`, and connects to users' hosts only through `reach`. */
export interface FeedContext {
  readonly checkpoint: Checkpoint;
  readonly reading: MessageSettings;
  readonly reach: Reach;
  readonly stop: AbortSignal;
}

/** What a peer provides to all its sources. */
export interface PeerContext {
  /** The roots within which folders may be watched. */
  readonly folders: readonly string[];
  /** The schemas of framed Avro, for a source without a registry of its own. */
  readonly schemas?: SchemaSource;
  /** Gives the check of the units that a source writes to the stream with this topic. */
  readonly unitsAdmissionOf: (topic: string) => AdmitUnits;
}

/** A kind of source. Each is listed in `source-types.ts`. */
export interface SourceType<Own extends SourceDefinition> {
  /** Yields source batches from the checkpoint's place on. If it throws, it is started again from the last commit. */
  feed(source: Own, context: FeedContext, peer: PeerContext): AsyncIterable<SourceBatch>;
  /** Says how the input is parsed, and whether the stream ends when the feed does. */
  settings(source: Own): { readonly read?: ReadOptions; readonly registry?: string; readonly end?: boolean };
  /** Lists the hosts that it connects to, so that a forbidden one is refused at once. */
  hosts(source: Own): readonly NamedHost[];
  /** Returns the settings that its saved place depends on. Hosts are not among them, since servers move. */
  origin(source: Own): Record<string, unknown>;
  /** Returns the definition as the REST API may show it. */
  withoutSecrets(source: Own): RedactedDefinition;
}
