import { leavesOf } from '#formats';
import { QueryError } from '#plan';
import type { ValueReader } from '../value-reader.js';
import type { Result } from './outlet.js';

const VALUE_CHARACTERS_MAX = 300;
const LINES_MAX = 40;
const MISSING = '(none)';

/** Text and paths by turns. `{{` and `}}` stand for braces. */
function piecesOf(template: string): string[] {
  const pieces = [''];
  for (const { 0: token, 1: path } of template.matchAll(/\{\{|\}\}|\{([^{}]+)\}|[^{}]+|./gs)) {
    if (path) pieces.push(path.trim(), '');
    else if (token === '{' || token === '}')
      throw new QueryError(`A "${token}" stands alone. Write a value as {path}, and a brace twice.`);
    else pieces[pieces.length - 1] += /^[{}]/.test(token) ? token[0] : token;
  }
  return pieces;
}

/** Throws a QueryError. */
export function pathsIn(template: string): string[] {
  return piecesOf(template).filter((_, index) => index % 2 === 1);
}

/** A value takes one line, so that it can't pass for another. */
function shown(value: string): string {
  const line = value
    .slice(0, VALUE_CHARACTERS_MAX)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return value.length > VALUE_CHARACTERS_MAX ? `${line}…` : line || MISSING;
}

function listed({ batch, row }: Result): string {
  const leaves = [...leavesOf(batch.shape(row))];
  const lines = leaves.slice(0, LINES_MAX).map(([path, shapes]) => {
    const values = shapes.map(({ firstCell }) => batch.cells.text(batch.bases[row], firstCell));
    return `${shown(path)}: ${shown(values.join(', '))}`;
  });
  return [...lines, ...(leaves.length > LINES_MAX ? [`and ${leaves.length - LINES_MAX} more fields`] : [])].join('\n');
}

/** Writes a result for people: by the template, or else a line for each field. `escape` is for all that the result brings. */
export function textWriter(
  template: string | undefined,
  values: ValueReader,
  escape: (text: string) => string = String,
): (result: Result) => string {
  if (template === undefined) return (result) => escape(listed(result)) || MISSING;
  const pieces = piecesOf(template).map((piece, index) => (index % 2 === 1 ? values.of(piece) : piece));
  return ({ batch, row }) =>
    pieces.map((piece) => (typeof piece === 'string' ? piece : escape(shown(piece(batch, row))))).join('');
}
