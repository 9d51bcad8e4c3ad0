export { compileQuery, defaultFormatOf } from './compile.js';
export { defaultOperand, findExport, findPlugin, type PluginLibrary } from './plugins/library.js';
export { meaningsOf } from './sql/syntax.js';
export { isSql } from './sql/tokens.js';
export { parseStatements, type Statement } from './sql/parse-statements.js';
export type { QueryTable } from './tables.js';
export { compileItemPath } from './wxquery/compile.js';
