import type { PageRequest } from './pages.js';

/** What a request has changed. It holds no secret. */
export interface AuditChange {
  /** A noun and a verb, such as "stream.create". */
  readonly action: string;
  /** The name or id of what was changed. */
  readonly subject: string;
  readonly details?: Readonly<Record<string, unknown>>;
}

export interface AuditEntry extends AuditChange {
  /** Later entries have higher numbers. */
  readonly number: number;
  readonly time: string;
  /** The owner and the id of the token that asked. The operator has neither. */
  readonly owner?: string;
  readonly token?: string;
}

export interface AuditRequest extends PageRequest {
  readonly owner?: string;
  readonly subject?: string;
  readonly since?: string;
}
