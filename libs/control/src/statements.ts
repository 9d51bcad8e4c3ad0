import type { Statement } from '#query';

/** A CREATE or DROP statement, which changes the metastore. */
export type Definition = Exclude<Statement, { kind: 'query' }>;

export interface StatementRequest {
  readonly from: 'start' | 'now';
  /** The id for the subscription that the statement may make. */
  readonly id: string;
  readonly statement: Definition;
}

export const ACTIONS = ['created', 'replaced', 'dropped', 'skipped'] as const;

/** What a statement has done. */
export interface Outcome {
  readonly action: (typeof ACTIONS)[number];
  readonly noun: 'stream' | 'view' | 'rule';
  readonly name: string;
  /** The subscription of a view or a rule. */
  readonly subscription?: string;
}
