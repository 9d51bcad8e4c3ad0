import type { Field } from '#batch';
import { IDLE_SECONDS_DEFAULT, type Construct, type Expr, type PathStep, type TimeSettings } from '#plan';
import { QUERY_LIMITS } from './limits.js';

/** A stream or catalogue that a query can name. */
export interface QueryTable {
  readonly kind: 'stream' | 'catalog';
  readonly name: string;
  /** The stream's settings. SQL can also name a rule's stream by its `eventType`. */
  readonly settings?: TimeSettings & { readonly key?: string; readonly eventType?: string };
  /** Lists the fields that the table's items are known to have so far. */
  readonly fields?: () => readonly Field[];
  /** The plan of a view that is no stream of its own, but becomes part of the query that reads it. */
  readonly view?: () => Construct;
}

/** A stream's settings, with their paths compiled. */
export interface Timing {
  readonly time?: Expr;
  readonly end?: Expr;
  readonly key?: Expr;
  readonly lateness?: number;
  readonly tolerance: number;
  readonly idleSeconds: number;
  readonly isInterval: boolean;
}

/**
 * Prepares a stream's path for use inside a query. Its variables get numbers above the query's own, of which there are
 * fewer than characters. Its names match in any case, since it may have come from SQL.
 */
function adopted(path: Expr): Expr {
  const change = (key: string, value: unknown): unknown => {
    if (key === 'steps')
      return (value as PathStep[]).map((step) => ({ ...step, anyCase: step.name !== undefined || undefined }));
    return key === 'variable' ? Number(value) + QUERY_LIMITS.characters : value;
  };
  return JSON.parse(JSON.stringify(path, change)) as Expr;
}

export function timingOf({ settings = {} }: Pick<QueryTable, 'settings'>, compilePath: (text: string) => Expr): Timing {
  const { lateness, tolerance = 0, idleSeconds = IDLE_SECONDS_DEFAULT, events } = settings;
  const compile = (text?: string): Expr | undefined => (text === undefined ? undefined : adopted(compilePath(text)));
  const time = compile(settings.timePath);
  const isInterval = events === 'interval' && time !== undefined;
  return {
    time,
    end: compile(settings.endPath),
    key: compile(settings.key),
    lateness,
    tolerance,
    idleSeconds,
    isInterval,
  };
}
