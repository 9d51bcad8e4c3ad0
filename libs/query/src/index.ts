export { defaultOperand, findExport, findPlugin, type PluginLibrary } from './plugin-library.js';
export { compileItemPath, compileQuery } from './wxquery/compile.js';
