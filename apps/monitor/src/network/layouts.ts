import { forceLink, forceSimulation } from 'd3-force';

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Peers are known by their place in a list. */
export interface Shape {
  readonly count: number;
  readonly edges: readonly (readonly [number, number])[];
  /** Where streams enter. */
  readonly sources: readonly number[];
}

/** Each pair of peers has a spring, so the steps get fewer as the network grows. */
const SPRING_STEPS = { most: 100, ofAllSprings: 100_000 };
const TURNS = 90;

function indexes(length: number): number[] {
  return Array.from({ length }, (_, i) => i);
}

function neighboursOf({ count, edges }: Shape): number[][] {
  const neighbours = indexes(count).map((): number[] => []);
  for (const [a, b] of edges) {
    neighbours[a].push(b);
    neighbours[b].push(a);
  }
  return neighbours;
}

/** A peer that can't be reached counts as one hop beyond the furthest. */
function hopsFrom(starts: readonly number[], neighbours: readonly number[][]): number[] {
  const hops = new Map(starts.map((start) => [start, 0]));
  for (const [peer, own] of hops) for (const next of neighbours[peer]) if (!hops.has(next)) hops.set(next, own + 1);
  const beyond = Math.max(0, ...hops.values()) + 1;
  return neighbours.map((_, peer) => hops.get(peer) ?? beyond);
}

function spanOf(points: readonly Point[], axis: keyof Point): [least: number, length: number] {
  const values = points.map((point) => point[axis]);
  return [Math.min(...values), Math.max(...values) - Math.min(...values)];
}

/** Turned so that it takes the least room, which sets a grid upright and lays a chain down. */
function upright(points: readonly Point[]): Point[] {
  const turned = indexes(TURNS).map((turn) => {
    const sin = Math.sin((Math.PI * turn) / TURNS);
    const cos = Math.cos((Math.PI * turn) / TURNS);
    const own = points.map(({ x, y }) => ({ x: x * cos - y * sin, y: x * sin + y * cos }));
    return { own, room: spanOf(own, 'x')[1] + 1.2 * spanOf(own, 'y')[1] };
  });
  return turned.reduce((best, other) => (other.room < best.room ? other : best)).own;
}

function circle({ count }: Shape): Point[] {
  return indexes(count).map((i) => ({
    x: -Math.cos((2 * Math.PI * i) / count),
    y: -Math.sin((2 * Math.PI * i) / count),
  }));
}

function grid({ count }: Shape): Point[] {
  const columns = Math.ceil(Math.sqrt(count));
  return indexes(count).map((i) => ({ x: i % columns, y: Math.floor(i / columns) }));
}

/** A first guess without folds: on each axis, how much nearer a peer is to one end of the network than to the other. */
function unfolded(hops: readonly number[][]): Point[] {
  const furthest = (lengths: readonly number[]): number[] => hops[lengths.indexOf(Math.max(...lengths))];
  const west = furthest(hops[0]);
  const east = furthest(west);
  const north = furthest(furthest(hops.map((_, peer) => Math.min(west[peer], east[peer]))));
  const south = furthest(north);
  // The sine and cosine part the peers that are equally far from all four.
  return hops.map((_, peer) => ({
    x: (west[peer] - east[peer]) / 2 + Math.cos(peer) / 10,
    y: (north[peer] - south[peer]) / 2 + Math.sin(peer) / 10,
  }));
}

/** Keeps the distances near the numbers of hops. */
function springs(shape: Shape): Point[] {
  if (shape.edges.length === 0) return grid(shape);
  const neighbours = neighboursOf(shape);
  const hops = neighbours.map((_, peer) => hopsFrom([peer], neighbours));
  const links = hops.flatMap((own, source) =>
    own.slice(0, source).map((length, target) => ({ source, target, length })),
  );
  const nodes = unfolded(hops);
  const force = forceLink<Point, (typeof links)[number]>(links)
    .distance(({ length }) => length)
    .strength(({ length }) => 0.3 / length ** 2);
  const steps = Math.min(SPRING_STEPS.most, Math.ceil(SPRING_STEPS.ofAllSprings / links.length));
  forceSimulation(nodes).stop().velocityDecay(0.6).force('links', force).tick(steps);
  return upright(nodes);
}

/** A column for each number of hops from the streams' peers. */
function layers(shape: Shape): Point[] {
  const hops = hopsFrom(shape.sources.length > 0 ? shape.sources : [0], neighboursOf(shape));
  return hops.map((x, peer) => {
    const column = indexes(shape.count).filter((other) => hops[other] === x);
    const y = (column.indexOf(peer) + 0.5) / column.length;
    // A column with links inside it is bent, so that they don't pass through its other peers.
    const isBent = shape.edges.some(([a, b]) => hops[a] === x && hops[b] === x);
    return { x: isBent ? x + 1.5 * (y - 0.5) ** 2 : x, y };
  });
}

export const LAYOUTS = { springs, layers, circle, grid };
export type Layout = keyof typeof LAYOUTS;

/** Each peer's place, from 0 to 1 both ways. */
export function layOut(layout: Layout, shape: Shape): Point[] {
  const points = LAYOUTS[layout](shape);
  const [left, width] = spanOf(points, 'x');
  const [top, height] = spanOf(points, 'y');
  const isFlat = height <= (layout === 'springs' ? width / 10 : 1e-6);
  return points.map(({ x, y }) => ({ x: width > 0 ? (x - left) / width : 0.5, y: isFlat ? 0.5 : (y - top) / height }));
}
