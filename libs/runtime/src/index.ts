export type { Assignment, FlowMember, Member, Membership, Routes, Side, Succession, Wiring } from './assignment.js';
export { Checkpoint } from './checkpoint.js';
export { openPipeline } from './open-pipeline.js';
export type { HostFor, Pipeline } from './pipeline.js';
export { standingOf, type Standing, type TaskStanding } from './standing.js';
