import fc from 'fast-check';
import { decodeDocument } from '#formats';
import type { Log } from '#log';
import { stagesOf, withFiniteInput, type Query, type Sieve, type Strategy } from '#plan';
import {
  addSubscription,
  CostModel,
  findStranded,
  NoRoom,
  removeSubscription,
  replan,
  summarize,
  Topology,
  type Routing,
  type PlanningContext,
} from '#planner';
import { decodeClosing, decodeResults, encodeItems } from '#records';
import { generateEdges, TOPOLOGIES } from '../../apps/cli/src/scenario/generate.js';
import { evaluateItems } from '../engine/reference/evaluate.js';
import { printItems, type Fields, type ItemFormat } from '../engine/reference/items.js';
import { randomItems } from '../engine/reference/random-items.js';
import { printQuery, type ReferenceQuery } from '../engine/reference/syntax.js';
import { aligned } from '../engine/reference/values.js';
import { evaluateWindows, type Timing } from '../engine/reference/windows.js';
import { asXml, plan } from '../engine/run-query.js';
import { seededRandom } from '../support/feed.js';
import { Network } from './network.js';
import { overlappingQueries } from './overlapping-queries.js';
import { finish } from './planning.js';

const QUERIES = 16;
const STRATEGIES: Strategy[] = ['conventional', 'shortest-path', ...Array<Strategy>(10).fill('cost-based')];

/** Panes seldom pay on streams this short, and the law must hold whatever the costs. */
class CheapPanes extends CostModel {
  override yieldOf(query: Query, need: Sieve) {
    const isPanes = stagesOf(query.plan).some((stage) => stage.kind === 'window' && stage.isPartial);
    return isPanes ? { items: 1, bytes: 1 } : super.yieldOf(query, need);
  }
}

/** Sorts results into the expected order, since partitions interleave freely. Results that match nothing come last. */
function inOrderOf(expected: readonly string[], results: readonly string[]) {
  const left = [...results];
  const take = (wanted: string) => {
    const index = left.findIndex((result) => aligned(result, wanted) === wanted);
    return index < 0 ? [] : left.splice(index, 1);
  };
  return [...expected.flatMap(take), ...left];
}

/** One random life of a stream on a random network, with the real planner in the optimizer's place. */
export class History {
  readonly random;
  readonly network;
  /** What the planner has done so far. */
  readonly events = new Set<string>();
  readonly #peers: string[];
  readonly #format: ItemFormat;
  readonly #timing: Timing;
  readonly #unpublished: Fields[];
  readonly #published: Fields[][];
  readonly #unasked: ReferenceQuery[];
  readonly #asked = new Map<string, ReferenceQuery>();
  /** By subscription, how many items it replays from the first partition. */
  readonly #storedItems = new Map<string, number>();
  readonly #sample: Fields[];
  #topology: Topology;
  #costs: CostModel;
  #ids = 0;

  constructor(
    private readonly log: Log,
    private readonly seed: number,
  ) {
    this.random = seededRandom(seed);
    this.#peers = Array.from({ length: 2 + this.random(5) }, (_, peer) => String(peer));
    this.#format = this.#pick(['xml', 'xml', 'ndjson']);
    this.#timing = this.#pick([{}, {}, { lateness: 2 }, { lateness: 7, late: 'drop' }]);
    this.#published = this.random(6) === 0 ? [[], []] : [[]];
    this.#sample = fc
      .sample(randomItems, { seed, numRuns: 6, unbiased: true })
      .sort((a, b) => b.length - a.length)
      .slice(0, 2)
      .flat();
    this.#unpublished = [...this.#sample];
    this.#unasked = overlappingQueries(seed, QUERIES, this.#published.length === 1);
    this.#costs = this.#randomCosts();
    this.#topology = this.#randomTopology();
    this.network = new Network(log, String(seed), this.#peers, this.#published.length, this.random);
  }

  async publish() {
    const items = this.#unpublished.splice(0, 1 + this.random(12));
    if (items.length === 0) return;
    const partition = this.random(this.#published.length);
    const bytes = encodeItems(this.#documentOf(items));
    await this.log.append(this.network.stream, { records: [{ partition, count: items.length, bytes }] });
    this.#published[partition].push(...items);
  }

  async subscribe() {
    const reference = this.#unasked.pop();
    if (!reference) return;
    const context = this.#context();
    const { lateness, late } = this.#timing;
    // Few queries can hold their windows back during a replay, so all of those replay.
    const canHoldWindows = reference.is === 'window' && reference.over === 'time' && lateness === undefined;
    const isReplay = this.random(reference.is === 'window' ? 2 : 4) === 0 || canHoldWindows;
    const starts = isReplay ? context.now.map(() => 0) : context.now;
    const query = withFiniteInput(plan(printQuery(reference), lateness && lateness / 10, late), [context.now]);
    const subscription = { id: `m${++this.#ids}`, query, starts };
    const holdsWindows = canHoldWindows && context.now[0] > 0;
    const demand = {
      ...subscription,
      peer: this.#pick(this.#peers),
      strategy: this.#pick(holdsWindows ? ['shortest-path', 'shortest-path', 'cost-based'] : STRATEGIES),
      isPinned: false,
    };
    try {
      const routing = addSubscription(demand, this.network.routing, context);
      const { decision, reads, legs, within } = routing.routeEnds.get(demand.id)!;
      this.#asked.set(demand.id, reference);
      this.events.add(reads);
      for (const taken of Object.values(decision.taken)) this.events.add(`${reads} ${taken}`);
      this.#storedItems.set(demand.id, context.now[0] - starts[0]);
      if (holdsWindows) this.events.add(`${reads} of held windows`);
      if (legs.length > 1) this.events.add('replayed');
      if (within) this.events.add('picked from a wider flow');
      await this.network.addResults(subscription);
      await this.#apply(routing);
    } catch (error) {
      if (!(error instanceof NoRoom)) throw error;
      this.events.add('rejected');
    }
  }

  async unsubscribe() {
    const before = this.network.routing;
    if (before.routeEnds.size < 2) return;
    const id = this.#pick([...before.routeEnds.keys()]);
    const after = removeSubscription(id, before, this.#context());
    const lastSegment = ({ flows }: Routing, flow: string) => flows.get(flow)!.segments.at(-1)!.id;
    if ([...after.flows.keys()].some((flow) => lastSegment(before, flow) !== lastSegment(after, flow)))
      this.events.add('narrowed');
    this.#asked.delete(id);
    await this.#apply(after);
  }

  /** Changes the statistics or replaces the links, and replans. */
  async change() {
    if (this.random(2) === 0) this.#costs = this.#randomCosts();
    else this.#topology = this.#randomTopology();
    const after = finish(replan(this.network.routing, this.#context()));
    expect(findStranded(after, this.#topology)).toEqual([]);
    if (after !== this.network.routing) this.events.add('rerouted');
    await this.#apply(after);
  }

  async collect() {
    if (await this.network.collect()) this.events.add('collected');
  }

  /** Ends the stream. Gives each subscription's results, and those of the naive evaluator on the items from its start. */
  async end() {
    while (this.#unpublished.length > 0) await this.publish();
    await this.log.end(this.network.stream);
    await this.network.settle();
    return Promise.all([...this.#asked].map(([id, reference]) => this.#outcomeOf(id, reference)));
  }

  async #outcomeOf(id: string, reference: ReferenceQuery) {
    const { output, query, starts } = this.network.subscriptions.get(id)!;
    const { records, closing } = await this.log.read({ topic: output, partition: 0 }, 0);
    const items = this.#published.flatMap((part, partition) => part.slice(starts[partition]));
    const expected =
      reference.is === 'items'
        ? evaluateItems(reference, items, this.#format)
        : evaluateWindows(reference, items, this.#format, { ...this.#timing, finiteItems: this.#storedItems.get(id) })
            .results;
    const stored = asXml(
      query,
      records.map(({ bytes }) => decodeResults(bytes)),
    );
    const results = (this.#published.length > 1 ? inOrderOf(expected, stored) : stored).map((result, i) =>
      aligned(result, expected[i]),
    );
    const { seen, failure } = closing ? decodeClosing(closing) : { seen: 0, failure: 'it never ended' };
    const label = { seed: this.seed, id, query: printQuery(reference) };
    return {
      actual: { ...label, seen, failure, results },
      expected: { ...label, seen: items.length, results: expected },
    };
  }

  /** Items may come between the planner's look at the stream's end and its decision's taking effect. */
  async #apply(routing: Routing) {
    if (this.random(5) === 0) {
      await this.publish();
      await this.network.act();
    }
    await this.network.apply(routing);
  }

  #context(): PlanningContext {
    return {
      streamPeer: '0',
      now: this.#published.map(({ length }) => length),
      topology: this.#topology,
      costs: this.#costs,
      otherLoads: { links: new Map(), peers: new Map() },
      newId: () => `f${++this.#ids}`,
    };
  }

  #randomCosts() {
    const document = this.#documentOf(this.#sample.slice(this.random(this.#sample.length)));
    const statistics = summarize(
      [{ batch: decodeDocument(document, 'the sample'), bytes: document.bytes.length }],
      100 + this.random(200),
    );
    return new (this.seed % 2 === 0 ? CheapPanes : CostModel)({
      ...statistics,
      itemsPerRecord: this.#pick([10, 1000]),
    });
  }

  #randomTopology() {
    const edges = generateEdges(this.#pick([...TOPOLOGIES]), this.#peers.length, () => this.random(1000) / 1000);
    const links = [...edges, ...edges.map(([a, b]) => [b, a])].map(([from, to]) => {
      const share = this.#pick([0.1, 0.3, Infinity, Infinity, Infinity]);
      return {
        from: String(from),
        to: String(to),
        bandwidth: share < Infinity ? share * this.#costs.whole.bytes : null,
      };
    });
    return new Topology(links);
  }

  #documentOf(items: readonly Fields[]) {
    return { options: { format: this.#format }, bytes: Buffer.from(printItems(items, this.#format)) };
  }

  #pick<const Choice>(choices: readonly Choice[]) {
    return choices[this.random(choices.length)];
  }
}
