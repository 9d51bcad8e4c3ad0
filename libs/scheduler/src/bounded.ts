import type { Batch, Field } from '#batch';
import type { ParsedPart, Wanted } from '#formats';
import type { Awaitable, Datasets, SpillStore } from '#operators';
import type { PluginHost, Query } from '#plan';

export type InputPart = Pick<ParsedPart, 'batch' | 'fields' | 'schema'>;

/** Items of one stream that come to an end, such as those of some files or of a span of the log. */
export interface BoundedInput {
  readonly stream: string;
  /** The declared schema. A query that has a path outside it fails before there are results. */
  readonly schema?: readonly Field[];
  /** Whether the schema in the first part holds for all items. It is then used if none is declared. */
  readonly hasOneHeader?: boolean;
  /** Whether the input may be a feed whose end is far off. */
  readonly isPiped?: boolean;
  /** Reads one partition. A batch may lack the fields that are not wanted, if its part lists all the `fields`. */
  read(wanted: Wanted, partition: number): AsyncIterator<InputPart, void>;
}

/**
 * Takes a query's results, in which whole packets may lack their fields. Its methods should return a promise only if
 * there is something to wait for.
 */
export interface BoundedOutput {
  /** Called once all inputs have opened, and the queries fit their schemas. */
  start?(): Awaitable<void>;
  write(results: Batch): Awaitable<void>;
  /** Called at the end, also if the run fails after its inputs have opened, so that the results so far are kept. */
  close?(): Awaitable<void>;
}

export interface BoundedQuery {
  readonly query: Query;
  /** An input for each of the plan's scans. Scans that have the same object share its parse. */
  readonly inputs: readonly BoundedInput[];
  readonly outputs: readonly BoundedOutput[];
}

export interface BoundedSettings {
  readonly datasets: Datasets;
  readonly host?: PluginHost;
  /** Where windows wait for the end of their input. By default that is in memory, up to a limit. */
  readonly store?: SpillStore;
  /** How many partitions each input has, by default one. The queries start anew on each. */
  readonly partitions?: number;
  /** Called whenever the counts and the outputs agree: after each batch of items, and of an input's last results. */
  readonly onProgress?: () => Awaitable<void>;
}

/** Thrown if a query doesn't fit its input, has passed a limit, or has results that an output refuses. */
export class QueryFailure extends Error {
  constructor(
    /** The query's place in the run's list. */
    readonly index: number,
    override readonly cause: Error,
  ) {
    super(cause.message);
  }
}
