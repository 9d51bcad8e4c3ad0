export type { Blueprint, Codebase, PlanStep } from './blueprint.js';
export { compileSteps } from './compile-steps.js';
export { readPlan } from './read-plan.js';
export { UNWRITABLE, writePlan } from './write-plan.js';
export { parseXml, XmlElement } from './xml-tree.js';
