import { leavesOf } from '#formats';
import { QueryError } from '#plan';
import type { PathReader } from '../../shared/path-reader.js';
import type { SinkResult } from '../sink.js';
import { numberFormat, type NumberFormat } from './number-format.js';

const VALUE_CHARACTERS_MAX = 300;
const LINES_MAX = 40;
const MISSING = '(none)';
/** Matches `path:format`. A path may have colons too, as in `voe:What`, but no name starts the way a format does. */
const FORMATTED = /^(.+):\s*([defg]|[\d.,+%<>^#-][^:"'()[\]]*)$/s;
const AS_LINK = '!link';

/** What stands between braces in a template. */
interface Placeholder {
  readonly path: string;
  readonly format?: NumberFormat;
  /** The template asks for the value to be a link. */
  readonly isLink: boolean;
}

/** Gives the function that makes a value safe at one place in a template. `before` is the template's text up to it. */
export type Escape = (place: { readonly before: string; readonly isLink: boolean }) => (value: string) => string;

function placeholderOf(text: string): Placeholder {
  if (text.endsWith(AS_LINK)) return { path: text.slice(0, -AS_LINK.length), isLink: true };
  const match = FORMATTED.exec(text);
  return { path: match?.[1] ?? text, format: match ? numberFormat(match[2]) : undefined, isLink: false };
}

/** Splits a template into text and placeholders. `{{` and `}}` stand for braces. */
function piecesOf(template: string): (string | Placeholder)[] {
  return Array.from(template.matchAll(/\{\{|\}\}|\{([^{}]+)\}|[^{}]+|./gs), ({ 0: token, 1: inside }) => {
    if (inside) return placeholderOf(inside.trim());
    if (token === '{' || token === '}')
      throw new QueryError(`A "${token}" stands alone. Write a value as {path}, and a brace twice.`);
    return /^[{}]/.test(token) ? token[0] : token;
  });
}

/** Returns the paths of a template's placeholders. Throws a QueryError if the template is malformed. */
export function pathsIn(template: string): string[] {
  return piecesOf(template).flatMap((piece) => (typeof piece === 'string' ? [] : piece.path));
}

/** Keeps at most `length` UTF-16 units without splitting a character, and marks the cut. */
export function cutShort(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

/** Shortens a value and puts it on one line, so that it can't pass for another field. */
function shown(value: string): string {
  return (
    cutShort(value, VALUE_CHARACTERS_MAX)
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim() || MISSING
  );
}

function listed({ batch, row }: SinkResult): string {
  const leaves = [...leavesOf(batch.shape(row))];
  const lines = leaves.slice(0, LINES_MAX).map(([path, shapes]) => {
    const values = shapes.map(({ firstCell }) => batch.cells.text(batch.bases[row], firstCell));
    return `${shown(path)}: ${shown(values.join(', '))}`;
  });
  return [...lines, ...(leaves.length > LINES_MAX ? [`and ${leaves.length - LINES_MAX} more fields`] : [])].join('\n');
}

/** Returns a function that writes a result for people: by the template, or without one as a line for each field. */
export function textWriter(
  template: string | undefined,
  values: PathReader,
  escapeAt: Escape = () => String,
): (result: SinkResult) => string {
  if (template === undefined) {
    values.needsFields = true;
    const escape = escapeAt({ before: '', isLink: false });
    return (result) => escape(listed(result)) || MISSING;
  }
  let before = '';
  const writers = piecesOf(template).map((piece): ((result: SinkResult) => string) => {
    if (typeof piece === 'string') {
      before += piece;
      return () => piece;
    }
    const read = values.of(piece.path, piece.format);
    const escape = escapeAt({ before, isLink: piece.isLink });
    return ({ batch, row }) => escape(shown(read(batch, row)));
  });
  return (result) => writers.map((write) => write(result)).join('');
}
