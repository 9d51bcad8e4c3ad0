export type { Assignment, FlowMember, Member, Membership, Routes, Wiring } from './assignment.js';
export { openPipeline } from './open-pipeline.js';
export type { Pipeline } from './pipeline.js';
