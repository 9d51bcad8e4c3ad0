import { KEYWORDS } from './language.js';

/* How each language spells a stream's names and paths. */

const XML_NAME = /^@?[\p{L}_][\p{L}\d_.:-]*$/u;
const SQL_NAME = /^@?[\p{L}_][\p{L}\d_]*$/u;

export function sqlName(name: string): string {
  return SQL_NAME.test(name) && !KEYWORDS.sql.includes(name.toUpperCase()) ? name : `"${name.replaceAll('"', '""')}"`;
}

export function sqlPath(path: string): string {
  return path.split('/').map(sqlName).join('.');
}

/** Whether WXQuery can spell the path without quotes. */
export function isPlainPath(path: string): boolean {
  return path.split('/').every((step) => XML_NAME.test(step));
}

/** Spells a path as the steps that follow a variable, as in `$p/ra`. */
export function wxquerySteps(path: string): string {
  return path
    .split('/')
    .map((step) => (XML_NAME.test(step) ? `/${step}` : `?"${step.replaceAll('"', '""')}"`))
    .join('');
}
