export type { Assignment, Member, Membership } from './assignment.js';
export { openPipeline } from './open-pipeline.js';
export type { Pipeline } from './pipeline.js';
