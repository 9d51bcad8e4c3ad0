import type { ListPage, PageRequest } from '#control';
import { MEGABYTE } from '#formats';

export const MESSAGE_BYTES_MAX = 4 * MEGABYTE;

/** The first items of a list, as many as one control message can carry, but at least one. */
export function fitInMessage<Item>(items: readonly Item[]): Item[] {
  let size = 0;
  return items.filter((item, index) => (size += JSON.stringify(item).length) <= MESSAGE_BYTES_MAX || index === 0);
}

/** One page of the rows, in the order of their keys. */
export function pageOf<Row, Item>(
  rows: Iterable<readonly [key: string, row: Row]>,
  { limit, after = '' }: PageRequest,
  itemOf: (row: Row) => Item,
): ListPage<Item> {
  const rest = [...rows].filter(([key]) => key > after).sort(([a], [b]) => (a < b ? -1 : 1));
  const items = fitInMessage(rest.slice(0, limit).map(([, row]) => itemOf(row)));
  return { items, next: rest.length > items.length ? rest[items.length - 1][0] : undefined };
}
