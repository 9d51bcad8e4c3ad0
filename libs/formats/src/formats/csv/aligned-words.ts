/** A range of a line, in characters. */
export interface TextSpan {
  readonly start: number;
  readonly end: number;
}

export interface Word extends TextSpan {
  readonly text: string;
}

function matchesOf(line: string, pattern: RegExp): Word[] {
  return Array.from(line.matchAll(pattern), ({ 0: text, index }) => ({ text, start: index, end: index + text.length }));
}

export function wordsOf(line: string): Word[] {
  return matchesOf(line, /[^ \t]+/g);
}

/** Returns the runs of words that have single spaces between them. */
export function phrasesOf(line: string): Word[] {
  return matchesOf(line, /[^ \t]+(?: [^ \t]+)*/g);
}

const NO_COLUMN = -1;

/** Returns the column that each word stands under, or undefined if a word stands under two. */
function findColumnsAbove(words: readonly TextSpan[], columns: readonly TextSpan[]): number[] | undefined {
  const found: number[] = [];
  let column = 0;
  for (const { start, end } of words) {
    while (column < columns.length && columns[column].end <= start) column++;
    if (column + 1 < columns.length && columns[column + 1].start < end) return undefined;
    found.push(column < columns.length && columns[column].start < end ? column : NO_COLUMN);
  }
  return found;
}

/**
 * Returns the column of each word, by its position under the columns' names or dashes, or undefined if the line doesn't
 * fit. A word that stands under no column belongs to the neighbour that is one space away.
 */
export function alignWords(words: readonly TextSpan[], columns: readonly TextSpan[]): number[] | undefined {
  const found = findColumnsAbove(words, columns);
  if (!found) return undefined;
  const followsClosely = (index: number): boolean =>
    index > 0 && index < words.length && words[index].start - words[index - 1].end === 1;
  const outermost = (index: number, step: number): number => {
    while (found[index + step] === found[index]) index += step;
    return index;
  };
  for (let first = 0; first < words.length; first++) {
    if (found[first] !== NO_COLUMN) continue;
    let next = first + 1;
    while (found[next] === NO_COLUMN && followsClosely(next)) next++;
    let joinsLeft = followsClosely(first);
    let joinsRight = followsClosely(next);
    if (joinsLeft && joinsRight) {
      // The widest cell of a column leaves one space on both sides. The table's justification then decides.
      const left = columns[found[first - 1]];
      const right = columns[found[next]];
      joinsLeft = words[outermost(first - 1, -1)].start === left.start && words[next].start === right.start;
      joinsRight = words[first - 1].end === left.end && words[outermost(next, 1)].end === right.end;
    }
    if (joinsLeft === joinsRight) return undefined;
    found.fill(found[joinsLeft ? first - 1 : next], first, next);
  }
  return found;
}

/** A column that no dashes mark. `sides` says whether its cells start where its name does, or end where it does. */
export interface JustifiedColumn extends TextSpan {
  readonly sides?: readonly (keyof TextSpan)[];
}

/** Returns the range that each column's words cover, for the columns that have any. */
function cellSpans(words: readonly TextSpan[], found: readonly number[]): Map<number, TextSpan> {
  const cells = new Map<number, TextSpan>();
  words.forEach(({ start, end }, i) => cells.set(found[i], { start: cells.get(found[i])?.start ?? start, end }));
  return cells;
}

/** Like `alignWords`, but each cell must also be flush with one of its column's `sides`. */
export function alignFlush(words: readonly TextSpan[], columns: readonly JustifiedColumn[]): number[] | undefined {
  const found = alignWords(words, columns);
  if (!found) return undefined;
  const isFlush = ([index, cell]: [number, TextSpan]): boolean =>
    columns[index].sides?.some((side) => cell[side] === columns[index][side]) ?? true;
  return [...cellSpans(words, found)].every(isFlush) ? found : undefined;
}

/** Gives each column the side at which most of its cells are flush with its name. */
export function justify(names: readonly TextSpan[], rows: readonly (readonly TextSpan[])[]): JustifiedColumn[] {
  const cells = rows.flatMap((words) => {
    const found = alignWords(words, names);
    return found ? [cellSpans(words, found)] : [];
  });
  return names.map((name, index) => {
    const countFlush = (side: keyof TextSpan): number =>
      cells.filter((row) => row.get(index)?.[side] === name[side]).length;
    const most = Math.max(countFlush('start'), countFlush('end'));
    return { ...name, sides: (['start', 'end'] as const).filter((side) => countFlush(side) === most) };
  });
}
