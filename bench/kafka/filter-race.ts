import { INPUT_PARTITIONS } from './broker.js';
import { Output, secondsUntil, takeAll } from './output.js';
import { withPeer, type PeerName } from './peers.js';
import { messagesOf, photonsOf } from './photons.js';
import { FILTER_SEED, filters, type Query } from './queries.js';
import { passing } from './reference.js';
import { bestSeconds, type Stage } from './stage.js';

const HUB_INPUT = 'in.starglobe';
const SUBSCRIBERS_AT_ONCE = 25;
/** A producer looks each topic up when it first meets it, and Flink has several that take turns. */
const INTRODUCTIONS = { rounds: 4, fromFilters: 100 };

interface Input {
  readonly messages: readonly Buffer[];
  /** For each filter, the numbers of its messages. */
  readonly passed: readonly number[][];
}

interface Subscription {
  readonly deliveries: readonly { readonly topic: string }[];
}

/** One JSON message an item in and out, with a topic for each filter. All systems write to those that the hub has made. */
export class FilterRace {
  readonly input: Input;
  /** This input has a matching item for each filter. */
  readonly #introduction: Input;
  readonly #queries: Query[];
  readonly #topics: string[] = [];

  constructor(
    private readonly stage: Stage,
    items: number,
    filtersMax: number,
  ) {
    const queries = (this.#queries = filters(filtersMax));
    const inputOf = (count: number, seed?: number): Input => ({
      messages: messagesOf(count, seed),
      passed: passing(queries, photonsOf(count, seed)),
    });
    [this.input, this.#introduction] = [inputOf(items), inputOf(filtersMax, FILTER_SEED)];
  }

  resultCount(count: number): number {
    return this.input.passed.slice(0, count).reduce((sum, { length }) => sum + length, 0);
  }

  /** Adds subscriptions until there are so many. As the peers have a thread for each core, the hub has a peer. */
  async #prepareHub(count: number): Promise<void> {
    const { hub, broker } = this.stage;
    if (this.#topics.length === 0) {
      await broker.create(HUB_INPUT, INPUT_PARTITIONS);
      await hub.call('PUT', '/v1/streams/photons', { peer: 'a' });
      const source = { type: 'kafka', brokers: [broker.address], topics: [HUB_INPUT], from: 'start', peer: 'b' };
      await hub.call('PUT', '/v1/sources/photons', source);
    }
    const subscribe = ({ text: query }: Query): Promise<Subscription> =>
      hub.call('POST', '/v1/subscriptions', { query, deliver: [{ type: 'kafka' }] });
    while (this.#topics.length < count) {
      const next = this.#queries.slice(this.#topics.length, count).slice(0, SUBSCRIBERS_AT_ONCE);
      for (const { deliveries } of await Promise.all(next.map(subscribe))) this.#topics.push(deliveries[0].topic);
    }
  }

  async timeHub(count: number): Promise<number> {
    await this.#prepareHub(count);
    return this.#time('StarGlobe', HUB_INPUT, count);
  }

  timePeer(name: PeerName, count: number, commitMs: number): Promise<number> {
    const input = `in.${name.replace(' ', '')}.${count}.${commitMs}`;
    const queries = this.#queries.slice(0, count);
    const topics = this.#topics;
    const job = { input, partitions: INPUT_PARTITIONS, encoding: 'json', commitMs, queries, topics } as const;
    return withPeer(name, job, this.stage, () => this.#time(name, input, count));
  }

  async #time(system: string, topic: string, count: number): Promise<number> {
    const { broker } = this.stage;
    const outputs = await Promise.all(this.#topics.slice(0, count).map((own) => Output.open(broker, own)));
    // The input's partitions may interleave in any way.
    const textOf = (values: readonly (Buffer | null)[]): string => values.map(String).sort().join('\n');
    const play = async (input: Input): Promise<number> => {
      const passed = input.passed.slice(0, count);
      const counts = passed.map(({ length }) => length);
      const startMs = await broker.release(topic, input.messages);
      const written = await takeAll(outputs, counts, passed);
      written.forEach(({ messages }, query) => {
        if (
          textOf(messages.map(({ value }) => value)) !== textOf(passed[query].map((number) => input.messages[number]))
        )
          throw new Error(`${system} has other results for ${this.#queries[query].text}`);
      });
      return secondsUntil(written, startMs);
    };
    if (count >= INTRODUCTIONS.fromFilters)
      for (let i = 0; i < INTRODUCTIONS.rounds; i++) await play(this.#introduction);
    return bestSeconds(`${system}, ${count} filters`, () => play(this.input));
  }
}
