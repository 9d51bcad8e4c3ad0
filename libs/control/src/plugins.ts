import type { Manifest, Preference } from '#plan';
import type { Blueprint } from '#planxml';
import type { LOG_KINDS } from '#sandbox';
import type { Privacy } from './access.js';

export interface PluginUpload {
  readonly manifest: Manifest;
  readonly publisher: string;
  /** The package as base64. */
  readonly package: string;
}

export interface PluginInfo extends Manifest, Privacy {
  readonly owner?: string;
  readonly publisher: string;
  readonly publishedAt: string;
  readonly subscriptions: number;
}

export interface PluginLogLine {
  readonly time: string;
  readonly peer: string;
  /** The owner of the subscriptions for which the plugin ran. */
  readonly owner?: string;
  readonly kind: (typeof LOG_KINDS)[number];
  readonly text: string;
}

export interface PlanRequest {
  readonly blueprint: Blueprint;
  /** The packages that the plan's codebases name. They are published with it. */
  readonly uploads: readonly PluginUpload[];
  /** Where the plan starts on the streams that it doesn't make itself. */
  readonly from: 'start' | 'now';
  readonly prefer?: Preference;
}

export interface PlanOperator {
  readonly id: string;
  readonly peer: string;
  readonly subscription: string;
  /** The stream that the operator writes. */
  readonly stream: string;
}

export interface PlanInfo {
  readonly id: string;
  readonly owner?: string;
  /** The operators in the order in which they were installed. */
  readonly operators: readonly PlanOperator[];
}
