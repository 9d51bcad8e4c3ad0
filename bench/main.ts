import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { alerts } from './alerts/alerts.js';
import { backtests } from './alerts/backtest.js';
import { wholeAlerts } from './alerts/whole-alerts.js';
import { fairnessEmbedded, fairnessOnKafka } from './fairness/suites.js';
import { cones } from './files/cones.js';
import { duckdb } from './files/duckdb.js';
import { shapes } from './files/shapes.js';
import { vela } from './files/vela.js';
import { kafkaFewFilters, kafkaManyFilters, kafkaScenario } from './kafka/suites.js';
import { liveEmbedded, liveKafka } from './live/suites.js';
import { rubinNight } from './night/night.js';
import { pluginCosts } from './plugins.js';
import { machine } from './report.js';
import type { Row, Suite } from './suite.js';

const SUITES: Record<string, Suite> = {
  night: rubinNight,
  vela,
  cones,
  alerts,
  'whole-alerts': wholeAlerts,
  duckdb,
  shapes,
  backtest: backtests,
  plugins: pluginCosts,
  'live-embedded': liveEmbedded,
  'live-kafka': liveKafka,
  fairness: fairnessEmbedded,
  'fairness-kafka': fairnessOnKafka,
  'kafka-few': kafkaFewFilters,
  'kafka-many': kafkaManyFilters,
  'kafka-scenario': kafkaScenario,
};

async function rowsOf(suite: Suite): Promise<Row[]> {
  const folder = mkdtempSync(join(tmpdir(), 'starglobe-bench-'));
  // Postgres may run as another user.
  chmodSync(folder, 0o755);
  return suite(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}

async function main(names: readonly string[]): Promise<void> {
  if (!names.every((name) => name in SUITES))
    throw new Error(`Usage: npm run bench [${Object.keys(SUITES).join('] [')}]`);
  const rows: Row[] = [];
  for (const name of names.length > 0 ? names : Object.keys(SUITES)) rows.push(...(await rowsOf(SUITES[name])));
  console.log(`\n${machine()}\n\n| Work | Measured | Target |\n| --- | --- | --- |`);
  for (const { work, figure, target } of rows)
    console.log(`| ${work} | ${figure} | ${target ? `${target.claim}: ${target.isMet ? 'met' : '**missed**'}` : ''} |`);
  if (rows.some(({ target }) => target?.isMet === false)) process.exitCode = 1;
}

void main(process.argv.slice(2));
