import type { Statement } from '#query';
import type { SubscriptionRequest } from './resources.js';

/** A statement that changes the catalogue. */
export type Definition = Exclude<Statement, { kind: 'query' }>;

export interface StatementRequest extends Pick<SubscriptionRequest, 'from'> {
  /** For the subscription that it may make. */
  readonly id: string;
  readonly statement: Definition;
}

export const ACTIONS = ['created', 'replaced', 'dropped', 'skipped'] as const;

/** What a statement has done. */
export interface Outcome {
  readonly action: (typeof ACTIONS)[number];
  readonly noun: 'stream' | 'view' | 'rule';
  readonly name: string;
  /** That of a view or a rule. */
  readonly subscription?: string;
}
