import { LOG_ERRORS, NewerFormat } from '#common';
import { Refusal, type ConnectorSpec, type DatasetLocation, type RequestOf } from '#control';
import { InputError, SchemaSourceError, type SchemaLookup, type UnitDeclaration } from '#formats';
import type {
  Assignment,
  ConnectorAssignment,
  EntryReceiver,
  Member,
  Membership,
  PipelineServices,
  Routes,
} from '#runtime';
import type { PluginJob, JobReply } from '#sandbox';
import type { Remote } from '#threads';

export const PIPELINE_ERRORS = [...LOG_ERRORS, NewerFormat, Refusal, SchemaSourceError, InputError];

/** What stays the same while a pipeline runs in a thread. */
export interface PipelineJob {
  readonly assignment?: Assignment;
  readonly isIsolated: boolean;
  /** The roots within which sources may watch folders. */
  readonly folders: readonly string[];
  /** The operator has given a folder or registry of schemas. */
  readonly hasSchemas: boolean;
}

/** How a pipeline's orders differ from those that its thread has. */
export interface OrdersChange extends Pick<Membership, 'halts' | 'horizon' | 'moves'> {
  readonly added: readonly Member[];
  readonly removed: readonly string[];
  /** More members are to be added before the list is whole. */
  readonly isPartial: boolean;
  /** Absent if the routes are unchanged. */
  readonly routes?: Routes;
  readonly datasets: readonly DatasetLocation[];
  /** All the pipeline's connectors. A connector's spec is absent if it is unchanged. */
  readonly connectors: readonly ConnectorAssignment<ConnectorSpec | undefined>[];
}

/** What a running pipeline asks of the main thread. */
export interface PeerServices extends Omit<PipelineServices, 'loadMembers'> {
  loadMembers(members: readonly string[], receiver: Remote<EntryReceiver>): Promise<void>;
  /** Waits until the orders change. Returns undefined once the signal is aborted. */
  nextChange(signal: AbortSignal): Promise<OrdersChange | undefined>;
  /** Reports the catalogues and regions that the pipeline's steps read from here on. */
  noteDatasets(sources: readonly DatasetLocation[]): void;
  /** Logs an exception in a member's work. */
  noteFault(member: string, stack: string): void;
  /** Logs that a catalogue or region can't be loaded for now. */
  noteLoadFailure(source: DatasetLocation, reason: string): void;
  /** `workerId` names the worker that holds an operator's state. */
  runPlugin(hash: string, job: PluginJob, workerId?: number): Promise<{ reply: JobReply; workerId?: number }>;
  pluginCapacity(hash: string): { workers: number; peers: readonly string[] };
  delegatePlugin(peer: string, hash: string, job: PluginJob, patienceMs: number): Promise<JobReply>;
  settleUnits(request: RequestOf<'settleUnits'>): Promise<UnitDeclaration[]>;
  lookUpSchema: SchemaLookup;
}

export interface PipelineWorker {
  /** Runs a pipeline until it is stopped, or fails. */
  run(job: PipelineJob, services: Remote<PeerServices>, stop: AbortSignal): Promise<void>;
}
