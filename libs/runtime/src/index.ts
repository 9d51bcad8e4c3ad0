export type {
  Assignment,
  FlowMember,
  Member,
  Membership,
  Routes,
  SideInput,
  SubscriptionMember,
  Succession,
  Wiring,
} from './assignment.js';
export { withSharedParts } from './assignment.js';
export { Checkpoint } from './checkpoint/checkpoint.js';
export { summarizeCheckpoint, type CheckpointSummary, type TaskSummary } from './checkpoint/summary.js';
export * from './connectors/connector.js';
export { MemoryBudget } from './isolation/memory-budget.js';
export { TimeShares } from './isolation/time-shares.js';
export { Pipeline, PIPELINE_BACK_OFF, type PipelineOrders } from './pipeline/pipeline.js';
export { noteParse } from './reading/parsed-records.js';
export type { ConnectorStatus, EntryReceiver, PipelineServices, StepReport } from './services.js';
export { SHARED } from './supervisor/allocation.js';
export { Supervisor } from './supervisor/supervisor.js';
