import { addSubscription, CostModel, NO_ROUTING, NoRoom, Topology, type Routing } from '#planner';
import { compileQuery } from '#query';
import { seededRandom } from '../apps/cli/src/demo/photons.js';
import { generateEdges, generateQuery, type TopologyKind } from '../apps/cli/src/scenario/generate.js';
import { photonStatistics } from './photon-statistics.js';
import { judge, machine, quantile } from './report.js';

const PEERS = 64;
const SIZES = [100, 1000, 3000, 10_000];
/** The registrations that are timed at each size. */
const TIMED = 100;
const TARGET = { subscriptions: 1000, medianMs: 20 };

interface Network {
  readonly kind: TopologyKind;
  /** Each link's bandwidth, in whole streams. */
  readonly streams?: number;
  readonly subscriptions: number;
}

const NETWORKS: readonly Network[] = [
  { kind: 'hypercube', subscriptions: 10_000 },
  { kind: 'grid', subscriptions: 3000 },
  { kind: 'hypercube', streams: 0.1, subscriptions: 3000 },
];

/** Registers random queries at random peers, each at a later position. Returns the median at each size. */
function measure({ kind, streams, subscriptions }: Network): number[] {
  const random = seededRandom(1);
  const costs = new CostModel({ ...photonStatistics(4096, 1000), itemsPerRecord: 100 });
  const bandwidth = streams === undefined ? null : streams * costs.whole.bytes;
  const edges = generateEdges(kind, PEERS, random).flatMap((edge) => [edge, edge.toReversed()]);
  const topology = new Topology(edges.map(([from, to]) => ({ from: String(from), to: String(to), bandwidth })));
  const times: number[] = [];
  let routing: Routing = NO_ROUTING;
  let ids: number = 0;
  const otherLoads = { links: new Map<string, number>(), peers: new Map<string, number>() };
  const newId = (): string => `f${++ids}`;

  const register = (): void => {
    const text = generateQuery(random);
    const peer = String(Math.floor(random() * PEERS));
    const now = [times.length];
    const start = performance.now();
    try {
      routing = addSubscription(
        { id: newId(), peer, starts: now, strategy: 'cost-based', query: compileQuery(text), isPinned: false },
        routing,
        { streamPeer: '0', now, topology, costs, otherLoads, newId },
      );
    } catch (error) {
      if (!(error instanceof NoRoom)) throw error;
    }
    times.push(performance.now() - start);
  };

  console.log(`\n${kind}, links ${streams === undefined ? 'without limits' : `of ${streams} streams`}`);
  return SIZES.filter((size) => size <= subscriptions).map((size) => {
    while (routing.routeEnds.size < size) register();
    const rejected = times.length - routing.routeEnds.size;
    const flows = routing.flows.size;
    for (let i = 0; i < TIMED; i++) register();
    const [median, p95] = [0.5, 0.95].map((share) => quantile(times.slice(-TIMED), share));
    console.log(
      `${String(size).padStart(6)} subscriptions: median ${median.toFixed(1)} ms, p95 ${p95.toFixed(1)} ms; ${flows} flows, ${rejected} rejected`,
    );
    return median;
  });
}

console.log(`Compiling and planning one more query on ${PEERS} peers. ${machine()}`);
const medians = NETWORKS.map(measure);
const at = SIZES.indexOf(TARGET.subscriptions);
const slowest = Math.max(...medians.map((own) => own[at]));
const growth = medians[0][SIZES.length - 1] / medians[0][at];
console.log(
  `\nOn the first network, planning takes ${growth.toFixed(1)} times as long at ${SIZES.at(-1)} subscriptions as at ${SIZES[at]}.`,
);
judge(
  `${slowest.toFixed(1)} ms at ${TARGET.subscriptions} subscriptions on the slowest network (under ${TARGET.medianMs})`,
  slowest < TARGET.medianMs,
);
