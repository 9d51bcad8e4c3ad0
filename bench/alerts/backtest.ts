import assert from 'node:assert/strict';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { succeed, withEmbeddedHub, type Hub } from '../hub-processes.js';
import { quantile } from '../report.js';
import type { Row } from '../suite.js';
import { writeAlerts } from './made-up-alerts.js';

const ALERTS = 800;
const ROUNDS = 7;
const TARGET = 1.5;

/** Each round has its own cut, so that no answer comes from a cache. */
function queryOf(round: number): string {
  return `SELECT objectId, candidate.magpsf FROM ztf WHERE candidate.magpsf < ${19 + round / 10} AND candidate.rb > 0.5`;
}

/** This function and the next return how many results the query has. */
async function backtest(hub: Hub, query: string): Promise<number> {
  return (await hub.call<{ emitted: number }>('POST', '/v1/backtest', { query })).emitted;
}

async function replay(hub: Hub, query: string): Promise<number> {
  const id = await hub.subscribe(query, 'start');
  const lines = await text(await hub.open('GET', `/v1/subscriptions/${id}/results?format=ndjson&follow=true`, {}));
  return lines.split('\n').length - 1;
}

async function timed(count: () => Promise<number>): Promise<{ ms: number; results: number }> {
  const startMs = performance.now();
  const results = await count();
  return { ms: performance.now() - startMs, results };
}

/** With `BACKTEST_ALERTS`, it publishes that file or folder of ZTF's alerts instead of made-up ones. */
export function backtests(folder: string): Promise<Row[]> {
  return withEmbeddedHub(folder, async (hub) => {
    const alerts = process.env.BACKTEST_ALERTS ?? join(folder, 'alerts.avro');
    if (!process.env.BACKTEST_ALERTS) await writeAlerts(alerts, ALERTS);
    await succeed(hub.spawn(['publish', 'ztf', alerts]));
    await hub.call('POST', '/v1/streams/ztf/end');
    const { accepted } = await hub.call<{ accepted: number }>('GET', '/v1/streams/ztf');
    const backtestsMs: number[] = [];
    const replaysMs: number[] = [];
    const idleMs: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const tested = await timed(() => backtest(hub, queryOf(round)));
      const replayed = await timed(() => replay(hub, queryOf(round)));
      assert.ok(tested.results > 0);
      assert.equal(tested.results, replayed.results);
      backtestsMs.push(tested.ms);
      replaysMs.push(replayed.ms);
      idleMs.push((await timed(() => backtest(hub, `SELECT objectId FROM ztf WHERE ${round} < 0`))).ms);
    }
    const [backtestMs, replayMs] = [backtestsMs, replaysMs].map((times) => quantile(times, 0.5));
    return [
      {
        work: `A backtest on ${accepted} alerts of ZTF`,
        figure: `${(backtestMs / replayMs).toFixed(2)} times the time of a subscription from the start: ${backtestMs.toFixed(0)} ms against ${replayMs.toFixed(0)} ms`,
        target: { claim: `at most ${TARGET} times`, isMet: backtestMs <= TARGET * replayMs },
      },
      {
        work: 'Its ceiling: a backtest whose condition reads no field',
        figure: `${quantile(idleMs, 0.5).toFixed(0)} ms`,
      },
    ];
  });
}
