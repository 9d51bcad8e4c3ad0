import fc from 'fast-check';
import { planMoves, type PeerView, type PipelineView } from '#planner';

const peer = (id: string, more: Partial<PeerView> = {}): PeerView => ({
  id,
  labels: [],
  isDraining: false,
  load: 0,
  isOverloaded: false,
  ...more,
});
const pipeline = (id: string, on: string | null, more: Partial<PipelineView> = {}): PipelineView => ({
  id,
  group: id,
  peer: on,
  preferredPeer: null,
  isFallback: false,
  isMerger: false,
  requires: [],
  load: 0,
  ...more,
});
const hot = peer('a', { load: 1, isOverloaded: true });

test.each<[string, PipelineView[], PeerView[], string[]]>([
  ["starts at its source's peer", [pipeline('p', null, { preferredPeer: 'b' })], [peer('a'), peer('b')], ['p b start']],
  [
    'leaves a lost peer for the emptiest',
    [pipeline('p', 'gone'), pipeline('q', 'a')],
    [peer('a'), peer('b')],
    ['p b failover'],
  ],
  ['stays put while no peer is up', [pipeline('p', 'gone')], [], []],
  [
    'returns to the peer that it prefers',
    [pipeline('p', 'b', { preferredPeer: 'a' })],
    [peer('a'), peer('b')],
    ['p a preference'],
  ],
  [
    'leaves a draining peer',
    [pipeline('p', 'a', { preferredPeer: 'a' })],
    [peer('a', { isDraining: true }), peer('b')],
    ['p b drain'],
  ],
  [
    'stays on a draining peer that alone has its labels',
    [pipeline('p', 'a', { requires: ['x'] })],
    [peer('a', { isDraining: true, labels: ['x'] }), peer('b')],
    [],
  ],
  [
    'falls back where no peer has its labels',
    [pipeline('p', 'gone', { requires: ['x'] })],
    [peer('a')],
    ['p a failover fallback'],
  ],
  [
    'leaves its fallback once a peer has them',
    [pipeline('p', 'a', { requires: ['x'], isFallback: true })],
    [peer('a'), peer('b', { labels: ['x'] })],
    ['p b requirements'],
  ],
  [
    'spreads partitions to a peer that joins',
    [pipeline('p', 'a', { group: 'g' }), pipeline('q', 'a', { group: 'g' })],
    [peer('a'), peer('b')],
    ['p b spread'],
  ],
  [
    'relieves an overloaded peer of its heaviest that fits',
    [pipeline('p', 'a', { load: 0.3 }), pipeline('q', 'a', { load: 0.6 })],
    [hot, peer('b', { load: 0.4 })],
    ['p b overload'],
  ],
  ["doesn't pass a peer's only work around", [pipeline('p', 'a', { load: 0.8 })], [hot, peer('b')], []],
  [
    'starts beside the source that feeds it',
    [pipeline('p', null), pipeline('source', 'b', { anchor: 'p' }), pipeline('out', null, { anchor: 'p' })],
    [peer('a'), peer('b')],
    ['p b start', 'out b start'],
  ],
  [
    'fails over with its source and its deliveries',
    [pipeline('p', 'gone'), pipeline('out', 'gone', { anchor: 'p' }), pipeline('source', 'gone', { anchor: 'p' })],
    [peer('a'), peer('b')],
    ['p a failover', 'out a failover', 'source a failover'],
  ],
  [
    "takes its source away from the stream's peer when it is moved",
    [pipeline('p', 'b', { preferredPeer: 'b' }), pipeline('source', 'a', { anchor: 'p', preferredPeer: 'a' })],
    [peer('a'), peer('b')],
    ['source b preference'],
  ],
  [
    'leaves a source on the peer that the source names',
    [
      pipeline('p', 'b', { preferredPeer: 'b' }),
      pipeline('source', 'a', { anchor: 'p', preferredPeer: 'a', isPinned: true }),
    ],
    [peer('a'), peer('b')],
    [],
  ],
  [
    'that prefers no peer goes to the one that its source names',
    [pipeline('p', 'b'), pipeline('source', 'a', { anchor: 'p', preferredPeer: 'a', isPinned: true })],
    [peer('a'), peer('b')],
    ['p a preference'],
  ],
  [
    "drains to a peer that may read its source's folder",
    [pipeline('p', 'a'), pipeline('source', 'a', { anchor: 'p', requires: ['folder'] })],
    [peer('a', { isDraining: true, labels: ['folder'] }), peer('b'), peer('c', { labels: ['folder'] })],
    ['p c drain', 'source c drain'],
  ],
  [
    'relieves an overloaded peer together with its source',
    [pipeline('p', 'a', { load: 0.6 }), pipeline('q', 'a', { load: 0.3 }), pipeline('source', 'a', { anchor: 'p' })],
    [hot, peer('b')],
    ['p b overload', 'source b preference'],
  ],
])('a pipeline %s', (_, pipelines, peers, expected) => {
  expect(
    planMoves(pipelines, peers).map(
      (move) => `${move.id} ${move.peer} ${move.reason}${move.isFallback ? ' fallback' : ''}`,
    ),
  ).toEqual(expected);
});

test('placement comes to rest, with every pipeline on a live peer that has its labels if any has', () => {
  const name = fc.constantFrom('a', 'b', 'c', 'd');
  const peers = fc.uniqueArray(fc.record({ id: name, labels: fc.subarray(['x']), isDraining: fc.boolean() }), {
    minLength: 1,
    selector: ({ id }) => id,
  });
  const pipelines = fc.array(
    fc.record({
      peer: fc.option(name),
      preferredPeer: fc.option(name),
      group: fc.constantFrom('', 'x'),
      isFallback: fc.boolean(),
      isPinned: fc.boolean(),
      isFollower: fc.boolean(),
    }),
    { maxLength: 9 },
  );
  const property = fc.property(peers, pipelines, (up, drafts) => {
    const alive = up.map((view) => peer(view.id, view));
    let placed = drafts.map(({ isFollower, ...draft }, i) =>
      pipeline(`p${i}`, null, {
        ...draft,
        requires: draft.group ? ['x'] : [],
        ...(isFollower && i > 0 && { anchor: 'p0', group: `own${i}` }),
      }),
    );
    for (let round = 0; round < 5; round++) {
      const moves = planMoves(placed, alive);
      placed = placed.map((view) => ({ ...view, ...moves.find(({ id }) => id === view.id) }));
    }
    expect(planMoves(placed, alive)).toEqual([]);
    for (const { peer: on, requires, isFallback, anchor, isPinned } of placed) {
      const able = alive.filter(({ labels }) => labels.length >= requires.length);
      expect((able.length > 0 ? able : alive).map(({ id }) => id)).toContain(on);
      expect(isFallback).toBe(able.length === 0);
      const isFree = anchor !== undefined && !isPinned && requires.length === 0;
      if (isFree && !alive.find(({ id }) => id === placed[0].peer)?.isDraining) expect(on).toBe(placed[0].peer);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});
