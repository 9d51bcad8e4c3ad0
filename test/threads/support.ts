import { Thread, type Remote, type ThreadSettings } from '#threads';

/** This stands for the class of the same name in probe-worker.js. */
export class Listed extends Error {}

interface Doubler {
  twice(value: number): number;
}

/** What probe-worker.js serves. */
export interface Probe {
  echo(value: unknown): unknown;
  data(): unknown;
  priority(): number;
  note(value: number): void;
  notes(): number[];
  measure(bytes: Buffer): { isBuffer: boolean; memoryBytes: number };
  askParent(name: string, ...values: unknown[]): unknown;
  parentThrowsListed(): boolean;
  untilAborted(signal: AbortSignal): string;
  lendSignal(): void;
  lendObject(): number;
  useObject(object: Remote<Doubler>, value: number): number;
  useKept(): number;
  fail(kind: 'listed' | 'other' | 'text' | 'null'): never;
  uncopyable(): unknown;
  crash(): never;
  exit(): never;
  spin(): never;
  hoard(): never;
}

const started: Thread<Probe>[] = [];

afterEach(() => Promise.all(started.splice(0).map((thread) => thread.end('the test is over'))));

export function startProbe(services: object = {}, settings: Partial<ThreadSettings> = {}, data?: unknown) {
  const defaults = { name: 'probe', heapMegabytes: 64, errorClasses: [Listed] };
  const thread = new Thread<Probe>({ ...defaults, ...settings }, services, data);
  started.push(thread);
  return thread;
}

/** A promise that the test resolves. */
export function deferred<Value = void>() {
  let resolve!: (value: Value) => void;
  const promise = new Promise<Value>((own) => (resolve = own));
  return { promise, resolve };
}
