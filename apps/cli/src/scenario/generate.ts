import { seededRandom } from '../demo/photons.js';

export const TOPOLOGIES = ['hypercube', 'grid', 'line', 'random'] as const;
export type TopologyKind = (typeof TOPOLOGIES)[number];

type Random = () => number;
type Edge = readonly [number, number];

function below(count: number, random: Random): number {
  return Math.floor(random() * count);
}

/** Generates a topology's edges. Each peer links to earlier ones, so the graph is connected for any number of peers. */
export function generateEdges(kind: TopologyKind, peers: number, random: Random): Edge[] {
  const width = Math.ceil(Math.sqrt(peers));
  const neighbours: Record<TopologyKind, (peer: number) => number[]> = {
    hypercube: (peer) => Array.from({ length: 31 }, (_, bit) => peer & ~(1 << bit)),
    grid: (peer) => [peer % width > 0 ? peer - 1 : -1, peer - width],
    line: (peer) => [peer - 1],
    random: (peer) => Array.from({ length: 1 + below(2, random) }, () => below(peer, random)),
  };
  return Array.from({ length: peers }, (_, peer) =>
    [...new Set(neighbours[kind](peer))]
      .filter((other) => other >= 0 && other < peer)
      .map((other): Edge => [other, peer]),
  ).flat();
}

/** Generates a query on the made-up photons: a box on the sky or an energy cut, returned as it is or averaged. */
export function generateQuery(random: Random): string {
  const pick = <Choice>(...choices: Choice[]): Choice => choices[below(choices.length, random)];
  const isNearVela = random() < 0.5;
  const ra = isNearVela ? 120 + 2 * below(8, random) : 5 * below(64, random);
  const dec = isNearVela ? -49 + below(8, random) : -30 + 5 * below(20, random);
  const size = isNearVela ? pick(1, 2, 4) : pick(2, 10, 20);
  const box = `coord/cel/ra >= ${ra} and coord/cel/ra <= ${ra + 2 * size} and coord/cel/dec >= ${dec} and coord/cel/dec <= ${dec + size}`;
  const energy = `en >= ${pick(0.8, 1.3, 1.8, 2.2)}`;
  const photons = `stream("photons")/photons/photon[${pick(box, box, energy, `${energy} and ${box}`)}]`;
  if (random() < 0.25)
    return `for $w in ${photons} |count ${pick('20 step 10', '60 step 40', '100')}|\nreturn <avg_en>{avg($w/en)}</avg_en>`;
  return `for $p in ${photons}\nreturn <photon>{$p/coord/cel/ra} {$p/coord/cel/dec} {$p/en}${pick('', ' {$p/det-time}')}</photon>`;
}

/** Generates a scenario whose stream is the file photons.xml beside it. */
export function generateScenario(kind: TopologyKind, peers: number, queries: number, seed: number): string {
  const random = seededRandom(seed);
  const each = (count: number, line: (index: number) => string): string =>
    Array.from({ length: count }, (_, index) => `    ${line(index)}\n`).join('');
  const edges = generateEdges(kind, peers, random);
  return `<?xml version="1.0" encoding="UTF-8"?>
<scenario name="${kind}">
  <graph>
${each(peers, (peer) => `<vertex vid="${peer}"/>`)}${each(edges.length, (i) => `<edge source="${edges[i][0]}" target="${edges[i][1]}"/>`)}  </graph>
  <streams>
    <stream sid="photons" type="file">
      <dtd filename="photons.dtd"/>
      <param name="stream.filename">photons.xml</param>
      <param name="stream.sleep.time">1</param>
    </stream>
  </streams>
  <queries>
${each(queries, (id) => `<query qid="${id}"><![CDATA[\n${generateQuery(random)}\n    ]]></query>`)}  </queries>
  <injectorMapping>
    <mapping peer="0" stream="photons"/>
  </injectorMapping>
  <queryMapping>
${each(queries, (id) => `<mapping peer="${below(peers, random)}" query="${id}"/>`)}  </queryMapping>
</scenario>
`;
}
