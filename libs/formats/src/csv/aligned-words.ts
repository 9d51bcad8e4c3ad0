/** A stretch of a line, in characters. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Word extends Span {
  readonly text: string;
}

function matchesOf(line: string, pattern: RegExp): Word[] {
  return Array.from(line.matchAll(pattern), ({ 0: text, index }) => ({ text, start: index, end: index + text.length }));
}

export function wordsOf(line: string): Word[] {
  return matchesOf(line, /[^ \t]+/g);
}

/** The runs of words that have single spaces between them. */
export function phrasesOf(line: string): Word[] {
  return matchesOf(line, /[^ \t]+(?: [^ \t]+)*/g);
}

const NO_COLUMN = -1;

/** The column that each word stands under. Undefined if one stands under two. */
function findColumnsAbove(words: readonly Span[], columns: readonly Span[]): number[] | undefined {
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
 * The column of each word, by its position under the columns' names or dashes. Words that stand under none belong to
 * the neighbour that is one space away. Undefined if the line does not fit.
 */
export function alignWords(words: readonly Span[], columns: readonly Span[]): number[] | undefined {
  const found = findColumnsAbove(words, columns);
  if (!found) return undefined;
  const followsClosely = (index: number): boolean =>
    index > 0 && index < words.length && words[index].start - words[index - 1].end === 1;
  for (let first = 0; first < words.length; first++) {
    if (found[first] !== NO_COLUMN) continue;
    let next = first + 1;
    while (found[next] === NO_COLUMN && followsClosely(next)) next++;
    let joinsLeft = followsClosely(first);
    let joinsRight = followsClosely(next);
    if (joinsLeft && joinsRight) {
      // The widest cell of a column leaves one space on both sides. The table's justification then decides.
      const [left, right] = [found[first - 1], found[next]];
      joinsLeft =
        words[found.indexOf(left)].start === columns[left].start && words[next].start === columns[right].start;
      joinsRight =
        words[first - 1].end === columns[left].end && words[found.lastIndexOf(right)].end === columns[right].end;
    }
    if (joinsLeft === joinsRight) return undefined;
    found.fill(found[joinsLeft ? first - 1 : next], first, next);
  }
  return found;
}
