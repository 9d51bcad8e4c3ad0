import { Fenced } from '#common';
import { createWriter, decodeDocument } from '#formats';
import type { Log } from '#log';
import { QueryRunner } from '#operators';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { decodeClosing, decodeResults, encodeItems } from '#records';
import type { Assignment, Member, Membership } from '#runtime';
import { queriesOn, readings, seededRandom } from '../support/feed.js';
import { LocalPipelines, RandomClock } from './local-pipelines.js';

const RETENTION = { seconds: 3600, bytes: 1e9 };
const QUERIES = queriesOn('s').map(compileQuery);
const documentOf = (lines: string[]) => ({
  options: { format: 'ndjson' as const },
  bytes: Buffer.from(lines.join('')),
});

class Crash extends Error {}

/** A peer's hold on a pipeline. It goes on acting after it has lost the pipeline, as a paused peer does. */
interface Owner {
  assignment: Assignment;
  membership: Membership;
  pipeline?: LocalPipelines;
}

/**
 * Simulates one stream and its subscriptions on peers that crash, pause and hear late, with the real pipelines and log.
 * Members move between the shared pipeline and isolated ones at random.
 */
export class World {
  readonly random;
  readonly partitions: number;
  members: Member[] = [];
  readonly faults = { crashes: 0, fenced: 0 };
  readonly events = new Set<string>();
  readonly #published: string[][];
  readonly #assignments: Assignment[];
  #owners: Owner[] = [];
  #membership: Membership = { members: [], horizon: 0 };
  #crashOdds = 8;

  constructor(
    private readonly log: Log,
    private readonly seed: number,
  ) {
    this.random = seededRandom(seed);
    this.partitions = this.random(3) === 0 ? 2 : 1;
    this.#published = Array.from({ length: this.partitions }, () => []);
    const common = {
      generation: 1,
      source: `stream.${seed}`,
      partitions: this.partitions,
      exchange: this.partitions > 1 ? `exchange.${seed}` : null,
      isFallback: false,
    };
    this.#assignments = (this.partitions > 1 ? [0, 1, null] : [0]).map((partition) => ({
      ...common,
      partition,
      id: `checkpoint.${seed}.${partition}`,
    }));
  }

  async create() {
    const spec = { kind: 'records', partitions: this.partitions, retention: RETENTION } as const;
    const checkpoints = this.#assignments.map(({ id }) => this.log.ensureTopic(id, { kind: 'checkpoint' }));
    await Promise.all([
      ...checkpoints,
      this.log.ensureTopic(`stream.${this.seed}`, spec),
      this.log.ensureTopic(`exchange.${this.seed}`, spec),
    ]);
    this.#assignments.forEach((_, index) => this.handOver(index));
  }

  async publish() {
    const count = this.#published.flat().length;
    const lines = readings(count, count + 1 + this.random(30)).split(/(?<=\n)/);
    const parts = this.#published.map((_, partition) =>
      lines.filter((line) => Number(JSON.parse(line).star.slice(1)) % this.partitions === partition),
    );
    const records = parts.map((part, partition) => ({
      partition,
      count: part.length,
      bytes: encodeItems(documentOf(part)),
    }));
    await this.log.append(`stream.${this.seed}`, { records: records.filter((record) => record.count > 0) });
    parts.forEach((part, partition) => this.#published[partition].push(...part));
  }

  /** Adds a subscription. The pipeline's index spares a selective one most records. */
  async subscribe(isSelective = false) {
    const serial = this.#membership.horizon + 1;
    const results = `results.${this.seed}.${serial}`;
    const isFromStart = this.random(2) === 0;
    await this.log.ensureTopic(results, { kind: 'records', partitions: 1, retention: RETENTION });
    const choice = this.random(this.partitions > 1 ? 2 : QUERIES.length);
    const least = isSelective && this.random(1000);
    const source = `stream("s")[flux >= ${least} and flux < ${least} + 40]`;
    const query = isSelective ? compileQuery(queriesOn('s')[choice].replace('stream("s")', source)) : QUERIES[choice];
    this.members = [
      ...this.members,
      {
        kind: 'subscription',
        id: `m${serial}`,
        serial,
        output: results,
        owner: ['ann', 'bob'][serial % 2],
        query,
        starts: this.#published.map(({ length }) => (isFromStart ? 0 : length)),
      },
    ];
    this.#membership = { members: this.members, horizon: serial };
  }

  unsubscribe() {
    if (this.members.length < 2) return;
    this.members = this.members.toSpliced(this.random(this.members.length), 1);
    this.#membership = { ...this.#membership, members: this.members };
  }

  handOver(index = this.random(this.#assignments.length)) {
    const assignment = (this.#assignments[index] = {
      ...this.#assignments[index],
      generation: this.#assignments[index].generation + 1,
    });
    this.#owners.push({ assignment, membership: this.#membership });
  }

  /** Returns whether the owner did anything. */
  async act(owner = this.#owners[this.random(this.#owners.length)]) {
    if (this.#assignments.includes(owner.assignment) && this.random(3) > 0) owner.membership = this.#membership;
    try {
      const isCalm = this.#crashOdds === Infinity;
      const pipeline = (owner.pipeline ??= await LocalPipelines.open(this.#crashingLog(), owner.assignment, {
        shares: new RandomClock(this.random),
        mustStop: () => this.random(40) === 0,
      }));
      const hasWorked = await (isCalm
        ? pipeline.step(owner.membership)
        : pipeline.stepRandomly(owner.membership, this.random));
      for (const event of pipeline.events) this.events.add(event);
      return hasWorked;
    } catch (error) {
      if (error instanceof Fenced) this.#owners = this.#owners.filter((other) => other !== owner);
      else if (!(error instanceof Crash)) throw error;
      this.faults[error instanceof Fenced ? 'fenced' : 'crashes']++;
      owner.pipeline = undefined;
      return true;
    }
  }

  async finish() {
    await this.log.end(`stream.${this.seed}`);
    this.#crashOdds = Infinity;
    for (const assignment of this.#assignments) {
      const owner = this.#owners.find((candidate) => candidate.assignment === assignment)!;
      owner.membership = this.#membership;
      while (await this.act(owner));
    }
  }

  async stored({ output, query }: Member) {
    const { records, closing } = await this.log.read({ topic: output, partition: 0 }, 0);
    const writer = createWriter('ndjson', layoutOf(query), { isLive: true });
    const { seen, failure } = decodeClosing(closing!);
    return { seen, failure, text: records.map(({ bytes }) => writer.write(decodeResults(bytes)).toString()).join('') };
  }

  /** Runs the query alone, in one batch, on the items from its start. */
  expected({ query, starts }: Member) {
    const lines = this.#published.flatMap((part, partition) => part.slice(starts[partition]));
    const runner = new QueryRunner(query);
    const writer = createWriter('ndjson', layoutOf(query), { isLive: true });
    const results = [runner.push(decodeDocument(documentOf(lines), 'the items')), runner.end()];
    return {
      seen: lines.length,
      failure: undefined,
      text: results.map((batch) => writer.write(batch).toString()).join(''),
    };
  }

  /** Wraps the log so that commits may fail before or after they are stored. */
  #crashingLog() {
    const mayCrash = () => {
      if (this.#crashOdds < Infinity && this.random(2 * this.#crashOdds) === 0) throw new Crash();
    };
    const claim: Log['claim'] = async (...request) => {
      const real = await this.log.claim(...request);
      return {
        ...real,
        commit: (commit) =>
          Promise.resolve()
            .then(mayCrash)
            .then(() => real.commit(commit))
            .then(mayCrash),
      };
    };
    return { claim, read: this.log.read.bind(this.log) } as Log;
  }
}
