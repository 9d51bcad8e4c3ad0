import { forceLink, forceSimulation } from 'd3-force';

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** The network as a graph, in which a peer is known by its index. */
export interface GraphShape {
  readonly count: number;
  readonly edges: readonly (readonly [number, number])[];
  /** The peers at which streams enter. */
  readonly sources: readonly number[];
}

/** Each pair of peers has a spring, so the steps get fewer as the network grows. */
const SPRING_STEPS = { most: 100, ofAllSprings: 100_000 };
const ROTATIONS = 90;

function indexes(length: number): number[] {
  return Array.from({ length }, (_, i) => i);
}

function neighboursOf({ count, edges }: GraphShape): number[][] {
  const neighbours = indexes(count).map((): number[] => []);
  for (const [a, b] of edges) {
    neighbours[a].push(b);
    neighbours[b].push(a);
  }
  return neighbours;
}

/** Counts each peer's hops from the nearest of `starts`. One that can't be reached is a hop beyond the furthest. */
function hopsFrom(starts: readonly number[], neighbours: readonly number[][]): number[] {
  const hops = new Map(starts.map((start) => [start, 0]));
  for (const [peer, hop] of hops) for (const next of neighbours[peer]) if (!hops.has(next)) hops.set(next, hop + 1);
  const beyond = Math.max(0, ...hops.values()) + 1;
  return neighbours.map((_, peer) => hops.get(peer) ?? beyond);
}

function spanOf(points: readonly Point[], axis: keyof Point): [least: number, length: number] {
  const values = points.map((point) => point[axis]);
  return [Math.min(...values), Math.max(...values) - Math.min(...values)];
}

/** Rotates the points so that they take the least room, which sets a grid upright and lays a chain down. */
function upright(points: readonly Point[]): Point[] {
  const candidates = indexes(ROTATIONS).map((step) => {
    const sin = Math.sin((Math.PI * step) / ROTATIONS);
    const cos = Math.cos((Math.PI * step) / ROTATIONS);
    const rotated = points.map(({ x, y }) => ({ x: x * cos - y * sin, y: x * sin + y * cos }));
    return { rotated, room: spanOf(rotated, 'x')[1] + 1.2 * spanOf(rotated, 'y')[1] };
  });
  return candidates.reduce((best, other) => (other.room < best.room ? other : best)).rotated;
}

function circle({ count }: GraphShape): Point[] {
  return indexes(count).map((i) => ({
    x: -Math.cos((2 * Math.PI * i) / count),
    y: -Math.sin((2 * Math.PI * i) / count),
  }));
}

function grid({ count }: GraphShape): Point[] {
  const columns = Math.ceil(Math.sqrt(count));
  return indexes(count).map((i) => ({ x: i % columns, y: Math.floor(i / columns) }));
}

/** Makes a starting layout without folds. Each coordinate is how much nearer a peer is to one end than to the other. */
function unfolded(hops: readonly number[][]): Point[] {
  const furthest = (lengths: readonly number[]): number[] => hops[lengths.indexOf(Math.max(...lengths))];
  const west = furthest(hops[0]);
  const east = furthest(west);
  const north = furthest(furthest(hops.map((_, peer) => Math.min(west[peer], east[peer]))));
  const south = furthest(north);
  // The sine and cosine separate the peers that are equally far from all four ends.
  return hops.map((_, peer) => ({
    x: (west[peer] - east[peer]) / 2 + Math.cos(peer) / 10,
    y: (north[peer] - south[peer]) / 2 + Math.sin(peer) / 10,
  }));
}

/** Places the peers so that the distance between any two is near their number of hops. */
function springs(shape: GraphShape): Point[] {
  if (shape.edges.length === 0) return grid(shape);
  const neighbours = neighboursOf(shape);
  const hops = neighbours.map((_, peer) => hopsFrom([peer], neighbours));
  const links = hops.flatMap((row, source) =>
    row.slice(0, source).map((length, target) => ({ source, target, length })),
  );
  const nodes = unfolded(hops);
  const force = forceLink<Point, (typeof links)[number]>(links)
    .distance(({ length }) => length)
    .strength(({ length }) => 0.3 / length ** 2);
  const steps = Math.min(SPRING_STEPS.most, Math.ceil(SPRING_STEPS.ofAllSprings / links.length));
  forceSimulation(nodes).stop().velocityDecay(0.6).force('links', force).tick(steps);
  return upright(nodes);
}

/** Places the peers in columns, by their number of hops from where streams enter. */
function layers(shape: GraphShape): Point[] {
  const hops = hopsFrom(shape.sources.length > 0 ? shape.sources : [0], neighboursOf(shape));
  return hops.map((x, peer) => {
    const column = indexes(shape.count).filter((other) => hops[other] === x);
    const y = (column.indexOf(peer) + 0.5) / column.length;
    // A column with links inside it is bent, so that they don't pass through its other peers.
    const isBent = shape.edges.some(([a, b]) => hops[a] === x && hops[b] === x);
    return { x: isBent ? x + 1.5 * (y - 0.5) ** 2 : x, y };
  });
}

const LAYOUTS = { springs, layers, circle, grid };
export type GraphLayout = keyof typeof LAYOUTS;

/** Returns each peer's place, with both coordinates from 0 to 1. */
export function layOut(layout: GraphLayout, shape: GraphShape): Point[] {
  const points = LAYOUTS[layout](shape);
  const [left, width] = spanOf(points, 'x');
  const [top, height] = spanOf(points, 'y');
  const isFlat = height <= (layout === 'springs' ? width / 10 : 1e-6);
  return points.map(({ x, y }) => ({ x: width > 0 ? (x - left) / width : 0.5, y: isFlat ? 0.5 : (y - top) / height }));
}
