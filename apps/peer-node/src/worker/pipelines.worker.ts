import type { LogReader } from '#log';
import { TimeShares } from '#runtime';
import { serveParent } from '#threads';
import { DatasetCache } from './dataset-cache.js';
import { PIPELINE_ERRORS, type PipelineWorker } from './protocol.js';
import { runPipeline } from './run-pipeline.js';
import { VitalSigns } from './vital-signs.js';

const PULSE_MS = 250;

serveParent<LogReader, SharedArrayBuffer>(PIPELINE_ERRORS, (log, memory): PipelineWorker => {
  const parts = { shares: new TimeShares(), datasets: new DatasetCache(log), signs: new VitalSigns(memory) };
  setInterval(() => parts.signs.beat(), PULSE_MS);
  return { run: (job, services, stop) => runPipeline(job, services, stop, parts) };
});
