import { readFileSync } from 'node:fs';
import { runInThisContext } from 'node:vm';
import variant from '@jitl/quickjs-wasmfile-release-sync';
import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSHandle } from 'quickjs-emscripten-core';
import type * as Runtime from '../guest/runtime.js';
import { NO_PROMISES, OUT_OF_MEMORY } from '../protocol.js';
import { BUNDLE_NAME } from './traces.js';

const PAGES_PER_MEGABYTE = 16;
const INITIAL_MEGABYTES = 16;
const STACK_BYTES = 2 ** 19;

/** Runs a job in a loaded plugin. It throws if the plugin can't go on. */
export type Engine = (order: string, numbers: ArrayBuffer, others: string) => [string, ArrayBuffer, string];

/** The runtime's script and the plugin's each end with an expression, whose value evaluating the script returns. */
function runtimeScript(): string {
  return `${readFileSync(require.resolve('#sandbox-guest'), 'utf8')};runtime.run`;
}

function pluginScript(code: string): string {
  return `${code}\n;plugin`;
}

/** Loads a plugin into QuickJS, which can reach the host only through functions that it is given. It is given none. */
export async function loadSandboxed(code: string, megabytes: number): Promise<Engine> {
  // QuickJS's own limit on memory can be overrun; this one can't.
  const { Memory } = (
    globalThis as unknown as { WebAssembly: { Memory: new (pages: object) => { buffer: ArrayBuffer } } }
  ).WebAssembly;
  const wasmMemory = new Memory({
    initial: INITIAL_MEGABYTES * PAGES_PER_MEGABYTE,
    maximum: megabytes * PAGES_PER_MEGABYTE,
  });
  const context = (await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory }))).newContext();
  context.runtime.setMaxStackSize(STACK_BYTES);
  const unwrap = ({ value, error }: { value?: QuickJSHandle; error?: QuickJSHandle }): QuickJSHandle => {
    if (!error) return value as QuickJSHandle;
    const thrown = context.dump(error) as { name?: string; message?: string; stack?: string } | null;
    if (!thrown && wasmMemory.buffer.byteLength < megabytes * 2 ** 19) throw new Error('it threw null');
    if (!thrown || thrown.message === OUT_OF_MEMORY) throw new Error(OUT_OF_MEMORY);
    throw Object.assign(new Error(thrown.message ?? JSON.stringify(thrown)), thrown);
  };
  const run = unwrap(context.evalCode(runtimeScript(), 'runtime', { type: 'global' }));
  const exports = unwrap(context.evalCode(pluginScript(code), BUNDLE_NAME, { type: 'global' }));
  context.runtime.executePendingJobs();
  return (order, numbers, others) => {
    const given = [context.newString(order), context.newArrayBuffer(numbers), context.newString(others)];
    const answer = unwrap(context.callFunction(run, context.undefined, exports, ...given));
    if (context.runtime.hasPendingJob()) throw new Error(NO_PROMISES);
    const parts = [0, 1, 2].map((index) => context.getProp(answer, index));
    const bytes = context.getArrayBuffer(parts[1]).consume(({ value }) => value.slice().buffer);
    const result: ReturnType<Engine> = [context.getString(parts[0]), bytes, context.getString(parts[2])];
    for (const handle of [...given, answer, ...parts]) handle.dispose();
    return result;
  };
}

/** Loads a trusted plugin natively, with all the rights of the process. */
export function loadNative(code: string): Engine {
  const run = runInThisContext(runtimeScript(), 'runtime') as typeof Runtime.run;
  const exports = runInThisContext(pluginScript(code), BUNDLE_NAME) as Runtime.Exports;
  return (...job) => run(exports, ...job);
}
