import { digestOf } from '../../shared/digest.js';
import { censusOf, type FollowedColumn, type OrderedRow } from './postgres-rows.js';
import { emptySpan, shorten, type TiedRows, type ValueSpans } from './postgres-spans.js';

const TIES_MAX = 200_000;

/** The highest value read, and the digests of the rows that have it, since more may come. Checkpoints store this. */
export interface HighestRead {
  value?: string;
  ties: string[];
}

interface Tie extends Pick<OrderedRow, 'value' | 'hash'> {
  readonly digest: string;
}

export function requireFewTies(count: number, { name }: FollowedColumn, value: string | undefined): void {
  if (count > TIES_MAX)
    throw new Error(`more than ${TIES_MAX} rows have ${name} = ${value}. Follow a column that tells rows apart`);
}

/** The mark also has the former digests of updated rows, so it is used only if the rows themselves are gone. */
function groupOf(value: string, mark: HighestRead, present: readonly Tie[]): TiedRows {
  const ties = present.length > 0 ? present : mark.ties.map((digest) => ({ value, digest }));
  const keys = {
    values: ties.map((tie) => shorten(digestOf(tie.value))),
    rows: ties.map((tie) => shorten(tie.digest)),
  };
  return { value, keys, census: censusOf(present) };
}

/** Yields the unread rows of pages that start at the mark's value. The mark and the spans change with each yield. */
export async function* readNewRows(
  pages: AsyncIterable<OrderedRow[]>,
  column: FollowedColumn,
  mark: HighestRead,
  spans: ValueSpans,
): AsyncGenerator<OrderedRow[]> {
  const known = new Map<string, number>();
  for (const digest of mark.ties) known.set(digest, (known.get(digest) ?? 0) + 1);
  let rank = '0';
  let present: Tie[] = [];
  for await (const page of pages) {
    const fresh: OrderedRow[] = [];
    for (const row of page) {
      if (row.rank !== rank) {
        if (mark.value === undefined) spans.push(emptySpan({ below: row.value }));
        else spans.append(groupOf(mark.value, mark, present), row.value);
        rank = row.rank;
        present = [];
        mark.value = row.value;
        mark.ties = [];
      }
      const digest = digestOf(row.json);
      present.push({ value: row.value, hash: row.hash, digest });
      const copies = rank === '0' ? (known.get(digest) ?? 0) : 0;
      if (copies > 0) known.set(digest, copies - 1);
      else {
        requireFewTies(mark.ties.push(digest), column, row.value);
        fresh.push(row);
      }
    }
    if (fresh.length > 0) yield fresh;
  }
}
