import { isValue } from './cell-kinds.js';
import { splitLoosely } from './csv-sample.js';

export const COMMENT_LIKE_ROW =
  'this line starts with "#", but looks like a row. If such lines are comments, give the option comment=hash; if they are rows, comment=none.';

/** Whether a comment may be a row whose first cell starts with `#`. People put a space after the `#` of a remark. */
export function isLikeRow(line: string, delimiter: string, names: readonly string[], hasValues: boolean): boolean {
  if (/^\s*#+(?: |$)/.test(line)) return false;
  // A quoted cell counts as one, whatever it holds.
  const cells = splitLoosely(line.replace(/^\s*#/, '').replace(/"[^"]*"/g, '""'), delimiter);
  if (cells.length < names.length || cells.slice(names.length).some(Boolean)) return false;
  return hasValues ? cells.some(isValue) : names.some((name, i) => name !== cells[i]);
}
