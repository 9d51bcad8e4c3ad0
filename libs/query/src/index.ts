export { compileItemPath, compileQuery } from './wxquery/compile.js';
