import fc from 'fast-check';
import type { ConnectorReport, PipelineReport } from '#control';
import { ProgressTable, type MemberProgress } from '#records';
import { MESSAGE_BYTES_MAX } from '../../apps/optimizer/src/common/pages.js';
import { OrderTables, type OrderedWork } from '../../apps/peer-node/src/orders/order-tables.js';
import { ReportQueue } from '../../apps/peer-node/src/heartbeat/report-queue.js';
import { range } from '../support/feed.js';
import { leaderOf, Subscriptions } from './support.js';

const sizeOf = (message: object) => JSON.stringify(message).length;

function expectOrders({ pipelines: [pipeline], connectors: [connector] }: OrderedWork, subscriptions: Subscriptions) {
  const { members, flows, routeEnds, halts, shutOut } = subscriptions;
  const segments = [...flows.values()].flatMap((flow) => flow.segments);
  expect(pipeline.members.toSorted()).toEqual([...subscriptions.ids, ...segments.map(({ id }) => id)].sort());
  expect(connector.deliveries.size).toBe(members.size);
  for (const { id, isPaused } of members.values()) {
    expect(pipeline.halts[id]).toBe(halts.get(id) ?? (isPaused || shutOut.has(id) ? 'paused' : undefined));
    expect(connector.deliveries.get(id)?.isPaused).toBe(isPaused);
    expect(pipeline.routes.wirings[id]?.legs).toEqual(routeEnds.get(id)?.legs);
  }
  for (const flow of [...routeEnds.values()].map(({ legs }) => flows.get(legs[0].flow!)!)) {
    const topics = flow.segments.map(({ id, starts }) => ({ topic: `flow.${id}`, starts }));
    expect(pipeline.routes.segments[flow.id]).toEqual(topics);
  }
}

test('100,000 subscriptions come in messages that fit, and one more costs a small one', () => {
  const subscriptions = new Subscriptions();
  const ids = subscriptions.add(100_000);
  const answer = leaderOf(subscriptions);
  const tables = new OrderTables();
  let ordered: OrderedWork | undefined;
  while (!ordered) {
    const page = answer(tables.cursor);
    expect(sizeOf(page)).toBeLessThan(MESSAGE_BYTES_MAX);
    ordered = tables.apply(page);
  }
  expect(ordered.pipelines[0].members.join()).toBe(ids.join());
  expect(ordered.connectors[0].deliveries.size).toBe(100_000);
  expect(answer(tables.cursor).changes).toEqual([]);

  const [added] = subscriptions.add(1);
  const page = answer(tables.cursor);
  expect(sizeOf(page)).toBeLessThan(500);
  const { members, horizon } = tables.apply(page)!.pipelines[0];
  expect([members.length, members.at(-1), horizon]).toEqual([100_001, added, 100_001]);
});

test('a peer has the present orders after each answer, whatever was lost, repeated or restarted before', () => {
  const event = fc.oneof(
    fc.constantFrom('add', 'pause', 'remove', 'halt', 'shut out', 'route', 'widen'),
    fc.constantFrom('answer', 'answer', 'answer', 'answer', 'lose', 'lose', 'repeat', 'new leader', 'new peer'),
  );
  const property = fc.property(fc.array(fc.tuple(event, fc.nat()), { size: 'medium' }), (events) => {
    const subscriptions = new Subscriptions();
    subscriptions.add(events.filter(([kind]) => kind === 'remove').length + 3);
    let answer = leaderOf(subscriptions);
    let tables = new OrderTables();
    let ordered: OrderedWork | undefined;
    const cursors: (string | undefined)[] = [undefined];
    for (const [kind, choice] of [...events, ['answer', 0] as const]) {
      const id = subscriptions.ids[choice % Math.min(4, subscriptions.members.size)];
      if (kind === 'add') subscriptions.add(1);
      if (kind === 'pause') subscriptions.pause(id);
      if (kind === 'remove') subscriptions.remove(id);
      if (kind === 'halt') subscriptions.toggle(subscriptions.halts, id, `token ${choice}`);
      if (kind === 'shut out') subscriptions.toggle(subscriptions.shutOut, id, {});
      if (kind === 'route') subscriptions.route(id, `flow ${choice % 3}`);
      if (kind === 'widen') subscriptions.widen(`flow ${choice % 3}`);
      if (kind === 'lose') answer(tables.cursor);
      if (kind === 'repeat') answer(cursors[choice % cursors.length]);
      if (kind === 'new leader') answer = leaderOf(subscriptions);
      if (kind === 'new peer') tables = new OrderTables();
      if (kind !== 'answer') continue;
      ordered = tables.apply(answer(tables.cursor)) ?? ordered;
      cursors.push(tables.cursor);
      expectOrders(ordered!, subscriptions);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});

describe('reports', () => {
  const counts: MemberProgress = { seen: 1_000_000, expired: 0, emitted: 1000, rejected: 0, warnings: [] };
  const running = { generation: 1, state: 'running' } as const;
  const pipeline = (progress: Record<string, MemberProgress> = {}, generation = 1) =>
    ({ id: 'p', ...running, generation, progress }) as PipelineReport;

  test('of 100,000 subscriptions and deliveries come in heartbeats that fit, with a halt in the first', () => {
    const ids = range(0, 100_000).map((n) => String(n).padStart(36, 'x'));
    const progress = Object.fromEntries(ids.map((id) => [id, counts]));
    progress.halted = { ...counts, halt: { token: 't', positions: [5] } };
    const deliveries = Object.fromEntries(ids.map((id) => [id, { version: 'v', isPaused: false }]));
    const queue = new ReportQueue();
    let reports = queue.take({ pipelines: [pipeline(progress)], connectors: [{ id: 'c', ...running, deliveries }] });
    expect(reports.pipelines[0].progress.halted).toEqual(progress.halted);
    const heard = { members: 0, deliveries: 0 };
    while (reports.connectors.length > 0) {
      expect(sizeOf(reports)).toBeLessThan(MESSAGE_BYTES_MAX);
      heard.members += Object.keys(reports.pipelines[0].progress).length;
      heard.deliveries += Object.keys(reports.connectors[0].deliveries ?? {}).length;
      queue.confirm();
      reports = queue.take({ pipelines: [pipeline()], connectors: [] });
    }
    expect(heard).toEqual({ members: 100_001, deliveries: 100_000 });
  });

  test("never show a member further than it is, although a cursor's mark is quicker to send than their progress", () => {
    const ids = range(0, 30_000).map((n) => String(n).padStart(36, 'x'));
    const allAt = (progress: MemberProgress) => Object.fromEntries(ids.map((id) => [id, progress]));
    const queue = new ReportQueue();
    const table = new ProgressTable();
    const beat = (progress: Record<string, MemberProgress>, position: number) => {
      const report = { ...pipeline(progress), marks: { live: { position } } };
      const [sent] = queue.take({ pipelines: [report], connectors: [] }).pipelines;
      queue.confirm();
      table.add(Object.entries(sent.progress) as [string, MemberProgress][], sent.marks);
      return new Set(ids.map((id) => table.get(id)?.seen));
    };
    const onCursor = { ...counts, seen: 10, cursor: { id: 'live', position: 10 } };
    beat({ ...allAt(onCursor), staying: onCursor }, 10);
    for (let round = 0; round < 9; round++) beat({}, 20);
    expect(beat({}, 20)).toEqual(new Set([20]));

    expect(beat(allAt({ ...counts, seen: 25 }), 900)).toEqual(new Set([20, 25]));
    for (let round = 0; round < 9; round++) expect(Math.max(...(beat({}, 900) as Set<number>))).toBe(25);
    expect(table.get('staying')?.seen).toBe(900);
  });

  test('are repeated until they are answered, but not under a later generation', () => {
    const queue = new ReportQueue();
    const connector: ConnectorReport = { id: 'c', ...running };
    const reports = { pipelines: [pipeline({ m: counts })], connectors: [connector] };
    queue.take(reports);
    expect(queue.take({ pipelines: [pipeline()], connectors: [] })).toEqual(reports);
    expect(queue.take({ pipelines: [pipeline({}, 2)], connectors: [] }).pipelines[0].progress).toEqual({});
  });
});
