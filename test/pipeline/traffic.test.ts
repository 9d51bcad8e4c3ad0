import { QueryReports } from '../../apps/peer-node/src/pipelines/reports.js';

const record = (flow: string, end: number) => ({ flow, end, items: 10, bytes: 100 });
const stepOf = (...flowReads: ReturnType<typeof record>[]) => ({
  progress: new Map(),
  flowReads,
  itemsRead: 0,
  busyMs: 0,
});

test("a flow's record counts once, although an isolated pipeline reads it again", () => {
  const reports = new QueryReports();
  reports.add('shared', stepOf(record('a', 10), record('a', 20), record('b', 10)));
  reports.add('isolated', stepOf(record('a', 20), record('a', 30)));
  reports.add('shared', stepOf(record('a', 30), record('a', 40)));
  expect(reports.take([]).traffic).toEqual({ a: { items: 40, bytes: 400 }, b: { items: 10, bytes: 100 } });
});
