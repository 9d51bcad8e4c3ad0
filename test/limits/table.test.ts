import { readFileSync } from 'node:fs';
import { EXPANDED_BYTES_MAX, PLAIN_BYTES_MAX } from '#common';
import { MEGABYTE, SENTINELS_MAX } from '#formats';
import { DISK_MARGINS, IDEMPOTENCY } from '#log';
import { COLUMN_LIMITS, JOIN_ITEMS_DEFAULT, JOIN_ITEMS_MAX } from '#plan';
import { PLUGIN_LIMITS as plugin } from '#sandbox';
import { PEERS_MAX } from '../../apps/cli/src/defaults.js';
import { EVIDENCE_LIMITS as evidence } from '../../apps/gateway/src/limits/evidence-limits.js';
import { LOOK_AHEAD_BYTES } from '../../apps/gateway/src/worker/writing/result-writers.js';
import { INPUT_LIMITS as input } from '../../libs/formats/src/limits.js';
import { FLAT_MAP_LIMITS as flatMap, REGION_LIMITS } from '../../libs/formats/src/region/region-error.js';
import { DECLARATIONS_MAX } from '../../libs/formats/src/units/stream-units.js';
import { RUN_LIMITS as run } from '../../libs/operators/src/limits.js';
import { QUERY_LIMITS as query } from '../../libs/query/src/limits.js';

const rows = readFileSync('docs/limits.md', 'utf8')
  .split('\n')
  .map((line) => line.split('|').map((cell) => cell.trim()));

function figuresOf(what: string) {
  const [, , , figures] = rows.find((row) => row[2]?.startsWith(what))!;
  return [...figures.matchAll(/(\d[\d,]*)( MB)?/g)].map(
    ([, digits, unit]) => Number(digits.replaceAll(',', '')) * (unit ? MEGABYTE : 1),
  );
}

test.each(
  Object.entries({
    'How long a key': [IDEMPOTENCY.seconds / 3600, IDEMPOTENCY.keysPerTopic],
    'Results that a CSV download': [LOOK_AHEAD_BYTES],
    'Peers of': [PEERS_MAX],
    'Items; results': [DISK_MARGINS.itemBytes, DISK_MARGINS.resultBytes],
    'An item;': [input.itemBytes],
    'Values in an item': [input.valuesPerItem],
    'Different names': [input.namesPerItem],
    'Empty lines': [input.linesBeforeRows],
    'Nesting in an item': [input.nesting],
    'Columns of a typed': [COLUMN_LIMITS.count, COLUMN_LIMITS.nesting],
    'An Avro block': [EXPANDED_BYTES_MAX],
    Sentinels: [SENTINELS_MAX],
    'Characters of a query': [query.characters],
    'Parts, with': [query.parts],
    'Levels of nesting': [query.nesting],
    'Tables in': [query.tables, query.joinedStreams],
    Statements: [query.statements],
    "A window's size": [query.windowOverlap],
    'Keys with open': [run.windowKeys],
    'Values held': [run.windowValues],
    'Closed time windows': [run.closedWindows, run.closedWindowValues, run.closedWindowCharacters],
    'Late items before': [run.lateItemsPerCorrection],
    'On a hub, time windows': [run.spillMegabytes * MEGABYTE],
    'Units and frames': [DECLARATIONS_MAX],
    "A flat map's `NSIDE`": [flatMap.side, flatMap.ringSide],
    "A flat map's runs": [flatMap.runs, flatMap.bytes],
    'Items held': [JOIN_ITEMS_DEFAULT, JOIN_ITEMS_MAX],
    'Memory of a join': [run.joinMegabytes * MEGABYTE],
    'Steps on one item': [run.stepsPerItem, run.stepsPerBatch],
    [`With a catalogue or join: steps on ${run.itemsBetweenYields} items`]: [run.stepsPerBatch, run.stepsAcrossYields],
    'Results of one batch': [run.resultMegabytes * MEGABYTE],
    "A region's cells": [REGION_LIMITS.cells, REGION_LIMITS.bytes],
    'Outputs for one item': [plugin.outputs, plugin.outputBytes],
    'Outputs for one batch': [plugin.batchOutputs, plugin.batchOutputBytes],
    "An aggregate's values": [run.collectedCharacters],
    'Calls in a query': [query.pluginCalls, query.pluginNesting],
    'Parts of a call': [plugin.parts],
    'Log lines': [plugin.logLinesPerJob, plugin.logLineCharacters],
    'A package': [plugin.packedBytes, plugin.unpackedBytes, plugin.packageEntries],
    'A Kafka record': [PLAIN_BYTES_MAX],
    '`items`': [evidence.items],
    '`sample`': [evidence.sampleResults],
    'The sample': [evidence.sampleMegabytes * MEGABYTE],
    'Time that a request runs': [evidence.seconds],
    'Requests that run at once': [evidence.threads, evidence.threads / 2],
    'Requests that one owner has waiting': [evidence.waitingPerOwner],
    'Memory of a request': [evidence.threadMegabytesMin * MEGABYTE],
    "A query's catalogues": [evidence.datasetMegabytes * MEGABYTE],
  }),
)('the row "%s" of docs/limits.md has the figures of the code', (what, figures) => {
  expect(figuresOf(what)).toEqual(figures);
});
