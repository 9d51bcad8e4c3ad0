import { parentPort, workerData } from 'node:worker_threads';
import { inMegabytes, PLUGIN_LIMITS } from '../limits.js';
import { failedReply, NO_PROMISES, OUT_OF_MEMORY } from '../protocol.js';
import type { PluginJob, JobReply, JobReport, WorkerSetup } from '../protocol.js';
import { loadNative, loadSandboxed, type Engine } from './engines.js';
import { traceMapper } from './traces.js';

const { code, sourceMap, isTrusted, megabytes } = workerData as WorkerSetup;
const mapTrace = traceMapper(sourceMap);

function lineOf(text: unknown): string {
  return mapTrace(String(text).slice(0, PLUGIN_LIMITS.logLineCharacters));
}

function crashed(error: unknown): JobReply {
  const { name = 'Error', message = String(error), stack = '' } = (error ?? {}) as Partial<Error>;
  if (message === OUT_OF_MEMORY) return failedReply(`it needs more than ${megabytes} MB of memory`);
  if (message === NO_PROMISES) return failedReply(message);
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line));
  return failedReply(lineOf([`${name}: ${message}`, ...frames].join('\n')));
}

/** Whatever the plugin has done to the runtime, the host gets a report of the right form, or this throws. */
function checked({ log = [], traces = [], failure, needsState, changes = [], declarations }: JobReport): JobReport {
  return {
    log: log.slice(0, PLUGIN_LIMITS.logLinesPerJob).map(lineOf),
    traces: traces.map(lineOf),
    failure: failure === undefined ? undefined : lineOf(failure),
    needsState: needsState === true,
    changes: changes.map(([key, json]) => [String(key), json === null ? null : String(json)]),
    declarations,
  };
}

function answer(engine: Engine, { order, tape }: PluginJob): JobReply {
  const startMs = performance.now();
  const [report, numbers, others] = engine(JSON.stringify(order), tape.numbers.buffer as ArrayBuffer, tape.others);
  if (report.length + numbers.byteLength + others.length > PLUGIN_LIMITS.outputBytes)
    return failedReply(`it gave more than ${inMegabytes(PLUGIN_LIMITS.outputBytes)} for one item`);
  return {
    report: checked(JSON.parse(report) as JobReport),
    tape: { numbers: new Float64Array(numbers), others },
    ms: performance.now() - startMs,
  };
}

let loading: Promise<Engine> | Engine | undefined;

async function perform(job: PluginJob): Promise<JobReply> {
  return answer(await (loading ??= isTrusted ? loadNative(code) : loadSandboxed(code, megabytes)), job);
}

parentPort?.on('message', (job: PluginJob) => {
  void perform(job)
    .catch(crashed)
    .then((reply) => parentPort?.postMessage(reply));
});
