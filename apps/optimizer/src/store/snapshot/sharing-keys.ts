import type { PipelineRow } from '../entities.js';
import type { PipelineGroup, Snapshot } from './snapshot.js';

// New deliveries with one sharing key join one connector, so checkpoints don't grow with subscriptions.

const GROUP_PREFIX = 'group/';

/** The key for deliveries to Kafka, which can then commit with the pipeline that makes their results. */
export function sharingKeyOfGroup(group: string): string {
  return GROUP_PREFIX + group;
}

/** The key for webhooks and mail. `peer` is the one at which their results are stored. */
export function sharingKeyOfOwner(owner: string | null, peer: string): string {
  return `owner/${peer}/${owner ?? ''}`;
}

/** The group whose results a connector delivers to Kafka, if there is one. */
export function groupServedBy({ sharingKey }: PipelineRow, { groups }: Snapshot): PipelineGroup | undefined {
  return sharingKey?.startsWith(GROUP_PREFIX) ? groups.get(sharingKey.slice(GROUP_PREFIX.length)) : undefined;
}
