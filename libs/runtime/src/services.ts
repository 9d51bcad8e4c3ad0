import type { Commit, LogReader } from '#log';
import type { Traffic } from '#plan';
import type { CursorMarks, MemberProgress } from '#records';

/** A record that a pipeline writes. A record for the exchange gets its position only in its transaction. */
export type OutputRecord = Commit['outputs'][number] & { readonly member?: string };

/** Hands a member over to another pipeline of the same partition, at the state and position of this commit. */
export interface MemberMove {
  readonly member: string;
  /** The destination: a pipeline for this member alone, the one for its owner's costly members, or the shared one. */
  readonly to: 'alone' | 'owner' | 'shared';
  /** Why the member is slowed, in words for its owner. */
  readonly reason?: string;
}

/** The state of a connector, as its pipeline reports it. */
export interface ConnectorStatus {
  readonly id: string;
  readonly generation: number;
  readonly state: 'opening' | 'running' | 'fenced';
  /** Why the connector's last attempt failed. */
  readonly trouble?: string;
  /** The connector holds up the queries in its pipeline. */
  readonly isCostly?: boolean;
  /** What `Connector.takeReport` has returned. */
  readonly report?: unknown;
}

/** One record that a pipeline has read from a flow. */
export interface FlowRead extends Traffic {
  readonly flow: string;
  /** The stream's position after the record. The flow's closing counts as one position past its last record. */
  readonly end: number;
}

/** What a pipeline has done since its last report. It is passed on only once the commit that carries it is stored. */
export interface StepReport {
  /** The progress of the members that have news, by their ids. */
  readonly progress: ReadonlyMap<string, MemberProgress>;
  /** The marks of all the pipeline's cursors. They are given only if a cursor has moved. */
  readonly marks?: CursorMarks;
  /** The members that the pipeline has dropped, whose progress has stopped moving with a cursor. */
  readonly detached?: readonly string[];
  readonly flowReads: readonly FlowRead[];
  readonly itemsRead: number;
  readonly busyMs: number;
  /** The position in the stream of the slowest running member. */
  readonly position?: number;
  readonly connectors: readonly ConnectorStatus[];
}

/** Everything that one step stores. `state` is that of the queries, and `joined` that of the connectors. */
export interface StepCommit extends Commit {
  readonly outputs: readonly OutputRecord[];
  readonly moves: readonly MemberMove[];
  /** The members whose outputs this commit closes, and whose state can therefore be removed. */
  readonly closed: readonly string[];
  readonly report: StepReport;
}

export interface EntryReceiver {
  /** Receives one page of entries. */
  add(entries: readonly (readonly [key: string, bytes: Buffer])[]): unknown;
}

/** What a pipeline asks of its supervisor. They are in different threads, so arguments and results are copied. */
export interface PipelineServices extends LogReader {
  /** Stores all of the commit or none of it. After a failure the pipeline must be reopened. */
  commit(commit: StepCommit): Promise<void>;
  /** Loads the entries of the queries' checkpoint that belong to no member. */
  loadCommon(): Promise<Map<string, Buffer>>;
  /** Loads these members' entries, as they are after all commits that were asked for earlier. */
  loadMembers(members: readonly string[], receiver: EntryReceiver): Promise<void>;
  /** Asks for the memory that these members' state now takes. Returns the reason for each that is refused. */
  reserve(bytesByMember: ReadonlyMap<string, number>): Promise<Map<string, string>>;
  /** Joins a connector's checkpoint to this pipeline's claim, unless that is done, and returns its entries. */
  openConnector(id: string, generation: number): Promise<Map<string, Buffer>>;
  closeConnector(id: string): Promise<void>;
  /** Ends a stream whose source has read all its input. */
  endStream(topic: string): Promise<void>;
}
