import type { DatasetContent } from '#operators';
import type { DatasetKind, DatasetName } from '#plan';
import type { Privacy } from './access.js';

export interface DatasetSummary extends DatasetContent {
  /** The size of what is stored. */
  readonly bytes: number;
  readonly rows?: number;
  readonly squareDegrees?: number;
}

/** Asks for a new version. */
export interface DatasetRequest {
  readonly kind: DatasetKind;
  readonly name: string;
  /** The privacy applies to all versions. What it leaves out stays as it is. */
  readonly privacy: Privacy;
}

/** A version whose topic has been written whole. */
export interface DatasetUpload extends DatasetRequest {
  readonly topic: string;
  readonly summary: DatasetSummary;
}

export interface DatasetInfo extends Omit<DatasetSummary, 'fields'>, Privacy {
  readonly name: string;
  readonly owner?: string;
  readonly version: number;
  readonly uploadedAt: string;
  readonly columns?: readonly string[];
  /** The versions that are still stored. */
  readonly versions: readonly number[];
  readonly subscriptions: number;
  /** Whether all subscriptions have stopped matching against earlier versions, except those that name one. */
  readonly inForce: boolean;
}

/** Where a peer finds the version that a label now stands for. */
export interface DatasetLocation extends DatasetName {
  readonly topic: string;
}
