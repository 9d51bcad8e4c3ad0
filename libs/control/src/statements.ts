import type { Statement } from '#query';

/** A CREATE or DROP statement, which changes the metastore. */
export type DdlStatement = Exclude<Statement, { kind: 'query' }>;

export interface StatementRequest {
  readonly from: 'start' | 'now';
  /** The id for the subscription that the statement may make. */
  readonly id: string;
  readonly statement: DdlStatement;
}

export const STATEMENT_ACTIONS = ['created', 'replaced', 'dropped', 'skipped'] as const;

/** What a statement has done. */
export interface StatementOutcome {
  readonly action: (typeof STATEMENT_ACTIONS)[number];
  readonly noun: 'stream' | 'view' | 'rule';
  readonly name: string;
  /** The subscription of a view or a rule. */
  readonly subscription?: string;
}
