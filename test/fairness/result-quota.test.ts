import type { TopicPartition } from '#common';
import type { Extent, Log } from '#log';
import { ResultMeter } from '../../apps/optimizer/src/access/metering/result-meter.js';
import { ResultQuotaService } from '../../apps/optimizer/src/access/metering/result-quota.service.js';
import type { ReportCache } from '../../apps/optimizer/src/store/peers/report-cache.js';
import { MemberIndex, type MemberRow } from '../../apps/optimizer/src/store/snapshot/member-index.js';
import { Metastore } from '../../apps/optimizer/src/store/metastore.js';

const QUOTA_BYTES = 1e6;

/** An optimizer that has just taken the lead. A subscription's topic has its id, which starts with its owner's initial. */
class Leader {
  readonly sizes = new Map<string, number>();
  /** The log doesn't answer for these topics. */
  readonly unreachable = new Set<string>();
  asked: string[] = [];
  #members: MemberIndex;
  #writers = new Set<string>();
  readonly #quota: ResultQuotaService;

  constructor(ids: string[], paused: string[] = []) {
    const memberOf = (id: string) =>
      ({ id, groupId: 'group', results: id, owner: id[0], isOverQuota: paused.includes(id) }) as MemberRow;
    this.#members = new MemberIndex().with(ids.map(memberOf));
    const tokens = ['a', 'b'].map((owner) => ({
      definition: { owner, scopes: ['subscribe'], quotas: { resultGigabytes: QUOTA_BYTES / 1e9 } },
    }));
    const snapshot = () => ({ members: this.#members, tokens });
    const metastore = {
      snapshot,
      exclusively: (work: (known: object) => unknown) => work(snapshot()),
      current: snapshot,
      updateMembers: Metastore.prototype.updateMembers,
      change: (_: unknown, { members }: { members: MemberIndex }) => (this.#members = members),
    };
    const reports = { takeWriters: () => this.#takeWriters() };
    const log = { extent: (partition: TopicPartition) => this.#extent(partition) };
    const meter = new ResultMeter(reports as unknown as ReportCache, log as Log);
    this.#quota = new ResultQuotaService(metastore as unknown as Metastore, meter);
  }

  get paused() {
    return [...this.#members.values()]
      .filter(({ isOverQuota }) => isOverQuota)
      .map(({ id }) => id)
      .sort();
  }

  write(id: string, bytes: number) {
    this.sizes.set(id, (this.sizes.get(id) ?? 0) + bytes);
    this.#writers.add(id);
  }

  async rounds(count = 1) {
    for (let round = 0; round < count; round++) await this.#quota.enforce();
  }

  #takeWriters() {
    const writers = this.#writers;
    this.#writers = new Set();
    return writers;
  }

  async #extent({ topic }: TopicPartition): Promise<Extent> {
    this.asked.push(topic);
    if (this.unreachable.has(topic)) throw new Error('the broker is down');
    return { start: 0, end: 0, bytes: this.sizes.get(topic) ?? 0 };
  }
}

const idsOf = (owner: string, count: number) => Array.from({ length: count }, (_, n) => `${owner}${n}`);

test('the log is asked only about the subscriptions that have written', async () => {
  const leader = new Leader(idsOf('a', 1000));
  await leader.rounds(30);
  expect(leader.asked).toHaveLength(1000);
  leader.asked = [];
  leader.write('a7', 10);
  await leader.rounds(30);
  expect(leader.asked).toEqual(['a7', 'a7']);
});

test("an owner with thousands of writing subscriptions doesn't delay another's pause", async () => {
  const many = idsOf('a', 3000);
  const leader = new Leader([...many, 'b0']);
  await leader.rounds(70);
  for (const id of many) leader.write(id, 1);
  leader.write('b0', 2 * QUOTA_BYTES);
  await leader.rounds();
  expect(leader.paused).toEqual(['b0']);
});

test('past the quota, a subscription goes on until it has stored its part of a further hundredth', async () => {
  const leader = new Leader(idsOf('a', 4));
  await leader.rounds();
  leader.write('a1', QUOTA_BYTES / 2);
  await leader.rounds();
  leader.write('a0', QUOTA_BYTES);
  leader.write('a2', QUOTA_BYTES / 400);
  await leader.rounds(3);
  expect(leader.paused).toEqual(['a0']);
  leader.write('a2', 1);
  await leader.rounds();
  expect(leader.paused).toEqual(['a0', 'a2']);
});

test("a new optimizer lifts no pause until it has measured all of the owner's results", async () => {
  const leader = new Leader(['a0', 'a1', 'b0'], ['a0', 'b0']);
  leader.unreachable.add('a1');
  await leader.rounds(3);
  expect(leader.paused).toEqual(['a0']);
  leader.unreachable.clear();
  await leader.rounds();
  expect(leader.paused).toEqual([]);
});
