interface Row {
  readonly id: string;
}

/**
 * The ids of all rows that were added, replaced or removed. It compares the two lists side by side, which is far
 * cheaper than looking each row up. If rows have changed their order, it also names some that are the same.
 */
export function touchedIds(before: Iterable<Row>, after: Iterable<Row>): string[] {
  const ids: string[] = [];
  const rest = before[Symbol.iterator]() as Iterator<Row, undefined>;
  for (const row of after) {
    let former = rest.next().value;
    for (; former !== undefined && former !== row && former.id !== row.id; former = rest.next().value)
      ids.push(former.id);
    if (former !== row) ids.push(row.id);
  }
  for (let former = rest.next().value; former !== undefined; former = rest.next().value) ids.push(former.id);
  return ids;
}
