import type { TopicPartition } from '#common';

export function keyOf({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`;
}

export function groupBy<Value>(values: readonly Value[], groupOf: (value: Value) => string): Map<string, Value[]> {
  const groups = new Map<string, Value[]>();
  for (const value of values) {
    const name = groupOf(value);
    (groups.get(name) ?? groups.set(name, []).get(name))?.push(value);
  }
  return groups;
}

export function byTopic<Target extends TopicPartition>(targets: readonly Target[]): Map<string, Target[]> {
  return groupBy(targets, ({ topic }) => topic);
}
