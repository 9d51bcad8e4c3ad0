export const COLUMN_TYPES = [
  'boolean',
  'smallint',
  'integer',
  'bigint',
  'real',
  'double',
  'text',
  'blob',
  'record',
] as const;
export type DeclaredType = (typeof COLUMN_TYPES)[number];

/** The limits on a stream's declared columns. The count includes the columns inside records. */
export const COLUMN_LIMITS = { count: 2000, nesting: 16, nameCharacters: 200 };

/** A field of a typed stream. "@name" is an attribute, and "#text" the text beside a record's attributes. */
export interface ColumnSpec {
  readonly name: string;
  readonly type: DeclaredType;
  /** The columns inside a column of the type `record`. */
  readonly columns?: readonly ColumnSpec[];
  readonly list?: boolean;
  readonly required?: boolean;
  /** A blob is published in hexadecimal, not in base64. */
  readonly hex?: boolean;
  readonly unit?: string;
  readonly ucd?: string;
}

/** A snapshot event is true at its time. An interval event holds from its time until the next. */
export const EVENT_KINDS = ['snapshot', 'interval'] as const;
type EventKind = (typeof EVENT_KINDS)[number];

/** What an item does to a time window that has closed: it corrects it with a further row, or it is dropped. */
export const LATE_POLICIES = ['correct', 'drop'] as const;
export type LatePolicy = (typeof LATE_POLICIES)[number];

export const IDLE_SECONDS_DEFAULT = 2;

/** A stream's settings about its items' times. Paths are WXQuery, and amounts are in the time path's unit. */
export interface TimeSettings {
  readonly timePath?: string;
  /** The path of the end time of an event that lasts. */
  readonly endPath?: string;
  readonly lateness?: number;
  readonly late?: LatePolicy;
  /** How far apart two times may be in an implicit join. */
  readonly tolerance?: number;
  readonly events?: EventKind;
  /** How long a join waits, by the wall clock, for the stream's next item. */
  readonly idleSeconds?: number;
}
