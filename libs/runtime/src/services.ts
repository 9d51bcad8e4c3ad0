import type { Commit, LogReader } from '#log';
import type { Traffic } from '#plan';
import type { CursorMarks, Progress } from '#records';

/** A record that a pipeline writes. One for the exchange gets its position only in its transaction. */
export type Output = Commit['outputs'][number] & { readonly member?: string };

/** Hands a member over to another pipeline of the same partition, at the state and position of this commit. */
export interface Move {
  readonly member: string;
  /** A pipeline for it alone, the one for its owner's costly members, or the shared one. */
  readonly to: 'alone' | 'owner' | 'shared';
  /** For its owner, why it is slowed. */
  readonly reason?: string;
}

/** What has become of a source or of some deliveries. */
export interface ConnectorStatus {
  readonly id: string;
  readonly generation: number;
  readonly state: 'opening' | 'running' | 'fenced';
  /** Why its last attempt failed. */
  readonly trouble?: string;
  /** It holds up the queries beside it. */
  readonly isCostly?: boolean;
  /** What the connector itself has to say. */
  readonly report?: unknown;
}

/** What a pipeline has done since its last report. It is passed on only once the commit that carries it is stored. */
export interface StepReport {
  /** By member, for those that have changed. */
  readonly progress: ReadonlyMap<string, Progress>;
  /** Those of all its cursors, if one has moved. */
  readonly marks?: CursorMarks;
  /** The members that it has dropped, whose progress no longer moves with a cursor. */
  readonly detached?: readonly string[];
  /** By flow, what it has read. */
  readonly traffic: ReadonlyMap<string, Traffic>;
  readonly itemsRead: number;
  readonly busyMs: number;
  /** Where in its stream the slowest member that is being run is. */
  readonly position?: number;
  readonly connectors: readonly ConnectorStatus[];
}

/** All that one step stores. `state` is that of its queries, and `joined` that of its connectors, by their ids. */
export interface StepCommit extends Commit {
  readonly outputs: readonly Output[];
  readonly moves: readonly Move[];
  /** The members whose outputs it closes, and whose state can therefore go. */
  readonly closed: readonly string[];
  readonly report: StepReport;
}

export interface EntryReceiver {
  /** Takes one page. */
  add(entries: readonly (readonly [key: string, bytes: Buffer])[]): unknown;
}

/** What a pipeline asks of its supervisor. The two are in different threads, so all of it can be copied. */
export interface PipelineServices extends LogReader {
  /** All or nothing. After a failure the pipeline is spent. */
  commit(commit: StepCommit): Promise<void>;
  /** The entries of the queries' checkpoint that belong to no member. */
  loadCommon(): Promise<Map<string, Buffer>>;
  /** These members' entries, as of all commits that were asked for before. */
  loadMembers(members: readonly string[], receiver: EntryReceiver): Promise<void>;
  /** Asks for the memory that these members' state now takes. Returns the reason for each that is refused. */
  reserve(bytesByMember: ReadonlyMap<string, number>): Promise<Map<string, string>>;
  /** Claims a connector's checkpoint for this pipeline's commits, unless that is done, and gives its entries. */
  openConnector(id: string, generation: number): Promise<Map<string, Buffer>>;
  closeConnector(id: string): Promise<void>;
  /** Ends a stream that a source has read whole. */
  endStream(topic: string): Promise<void>;
}
