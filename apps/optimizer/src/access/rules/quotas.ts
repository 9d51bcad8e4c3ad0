import { Refusal, type Caller, type Quota, type StreamSettings, type Usage } from '#control';
import { MEGABYTE } from '#formats';
import { publicIdOf, type MemberRow, type Snapshot, type StreamRow } from '../../store/index.js';

type Owner = Caller['owner'];
/** The quotas whose use can be counted from the metastore alone. */
type Holding = Exclude<keyof Usage & Quota, 'resultGigabytes'>;

export const GIGABYTE = 1e9;
export const RESULT_QUOTA_ADVICE = 'To make room, delete subscriptions or shorten their "retention".';

/** The most that a stream can hold under its retention. */
export function gigabytesOf({ retention, partitions }: StreamSettings): number {
  return (retention.bytes * partitions) / GIGABYTE;
}

function subscriptionsOf(owner: Owner, { members }: Snapshot): readonly MemberRow[] {
  return owner === undefined ? [] : members.ofOwner(owner);
}

/** The streams that count for an owner's quota. A view counts as a subscription instead. */
function streamsOf(owner: Owner, { streams }: Snapshot): StreamRow[] {
  return [...streams.values()].filter(({ settings, producer }) => settings.owner === owner && !producer);
}

const MEASURES: Record<Holding, (owner: Owner, snapshot: Snapshot) => number> = {
  subscriptions: (owner, snapshot) => subscriptionsOf(owner, snapshot).length,
  deliveries: (owner, snapshot) =>
    subscriptionsOf(owner, snapshot).reduce(
      (sum, { id }) => sum + snapshot.deliveries.of(publicIdOf(id, snapshot)).length,
      0,
    ),
  streams: (owner, snapshot) => streamsOf(owner, snapshot).length,
  streamGigabytes: (owner, snapshot) =>
    streamsOf(owner, snapshot).reduce((sum, { settings }) => sum + gigabytesOf(settings), 0),
  sources: (owner, { sources }) => [...sources.values()].filter((source) => source.owner === owner).length,
  plugins: (owner, { plugins }) => plugins.filter((plugin) => plugin.owner === owner).length,
  catalogMegabytes: (owner, { datasets }) =>
    datasets.reduce((sum, row) => sum + (row.owner === owner ? row.summary.bytes / MEGABYTE : 0), 0),
};

export function holdingsOf(owner: Owner, snapshot: Snapshot): Pick<Usage, Holding> {
  const measured = Object.entries(MEASURES).map(([name, measure]) => [name, Math.ceil(measure(owner, snapshot))]);
  return Object.fromEntries(measured) as Pick<Usage, Holding>;
}

/** Refuses to add more than the quota allows. All that the token's owner holds counts, so a new token frees nothing. */
export function requireQuota({ owner, quotas }: Caller, name: Holding, added: number, snapshot: Snapshot): void {
  const quota = quotas[name];
  if (quota === undefined || added <= 0) return;
  const wanted = MEASURES[name](owner, snapshot) + added;
  const advice = name === 'streamGigabytes' ? ' Give a stream less "retention" in bytes.' : '';
  if (wanted > quota)
    throw new Refusal(
      403,
      `The token's quota "${name}" is ${quota}, and "${owner}" would have ${Math.ceil(wanted)}.${advice}`,
    );
}
