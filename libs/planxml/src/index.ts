export type { Blueprint, Codebase, Step } from './blueprint.js';
export { compileStep } from './compile-step.js';
export { readPlan } from './read-plan.js';
export { writePlan } from './write-plan.js';
export { parseXml, XmlElement } from './xml-tree.js';
