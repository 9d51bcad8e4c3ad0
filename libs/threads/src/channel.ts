import { addAbortListener } from 'node:events';
import { fromSent, toSent, type ErrorClass, type SentError } from './errors.js';
import { pack, unpack, type Packed } from './packing.js';

/** An object's methods, as another thread calls them. */
export type Remote<Api> = {
  readonly [Name in keyof Api]: Api[Name] extends (...parameters: infer Parameters) => infer Result
    ? (...parameters: Parameters) => Promise<Awaited<Result>>
    : never;
};

/** What a Worker and its `parentPort` have in common. */
interface Port {
  postMessage(message: Packed, transfer: ArrayBuffer[]): void;
  on(event: 'message', listener: (message: Packed) => void): unknown;
}

type CallArgument =
  | { readonly kind: 'value'; readonly value: unknown }
  | { readonly kind: 'signal'; readonly isAborted: boolean }
  | { readonly kind: 'object'; readonly target: number };

type ChannelMessage =
  | { readonly kind: 'call'; readonly id: number; readonly target: number; readonly name: string; args: CallArgument[] }
  | { readonly kind: 'abort'; readonly id: number; readonly index: number }
  | { readonly kind: 'result'; readonly id: number; readonly value: unknown }
  | { readonly kind: 'error'; readonly id: number; readonly error: SentError };

type Methods = Record<string, (...parameters: unknown[]) => unknown>;

/** The target of calls to the object that a channel was made with. */
const ROOT = 0;

class Reference {
  constructor(readonly methods: object) {}
}

/** Passes an object as an argument without copying it. The other thread can call its methods until that call has ended. */
export function byReference<Api extends object>(methods: Api): Remote<Api> {
  return new Reference(methods) as unknown as Remote<Api>;
}

/**
 * Calls between two threads, in both directions. Arguments and results are copied, and Buffers stay Buffers. An argument
 * may also be an AbortSignal, or come from `byReference`. Calls start in the order in which they were made.
 */
export class Channel<Far> {
  readonly far = this.#proxyOf(ROOT) as Remote<Far>;
  readonly #targets = new Map<number, object>();
  readonly #waiting = new Map<number, { resolve: (value: unknown) => void; reject: (error: Error) => void }>();
  /** For each call that is being served, the signals among its arguments, by their index. */
  readonly #serving = new Map<number, Map<number, AbortController>>();
  #lastId = ROOT;
  #closedBy: Error | undefined;

  /** Errors of the listed classes keep their class. Both ends need the same list, with subclasses first. */
  constructor(
    private readonly port: Port,
    near: object,
    private readonly errorClasses: readonly ErrorClass[],
  ) {
    this.#targets.set(ROOT, near);
    port.on('message', (packed) => this.#receive(unpack(packed) as ChannelMessage));
  }

  /** Fails the open calls and all later ones, and aborts the signals of the calls that are being served. */
  close(reason: Error): void {
    this.#closedBy ??= reason;
    for (const { reject } of this.#waiting.values()) reject(this.#closedBy);
    for (const signals of this.#serving.values()) for (const controller of signals.values()) controller.abort();
  }

  #proxyOf(target: number): object {
    // With a `then`, the proxy would be taken for a promise.
    const get = (_: object, name: string | symbol): unknown =>
      typeof name === 'symbol' || name === 'then' ? undefined : (...args: unknown[]) => this.#call(target, name, args);
    return new Proxy({}, { get });
  }

  async #call(target: number, name: string, values: readonly unknown[]): Promise<unknown> {
    if (this.#closedBy) throw this.#closedBy;
    const id = ++this.#lastId;
    const cleanups: (() => unknown)[] = [() => this.#waiting.delete(id)];
    const args = values.map((value, index): CallArgument => {
      if (value instanceof AbortSignal) {
        const listener = addAbortListener(value, () => this.#send({ kind: 'abort', id, index }));
        cleanups.push(() => listener[Symbol.dispose]());
        return { kind: 'signal', isAborted: value.aborted };
      }
      if (!(value instanceof Reference)) return { kind: 'value', value };
      const own = ++this.#lastId;
      this.#targets.set(own, value.methods);
      cleanups.push(() => this.#targets.delete(own));
      return { kind: 'object', target: own };
    });
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(id, { resolve, reject });
        this.#send({ kind: 'call', id, target, name, args });
      });
    } finally {
      for (const cleanup of cleanups) cleanup();
    }
  }

  #receive(message: ChannelMessage): void {
    if (this.#closedBy) return;
    switch (message.kind) {
      case 'call':
        return void this.#serve(message);
      case 'abort':
        return this.#serving.get(message.id)?.get(message.index)?.abort();
      case 'result':
        return this.#waiting.get(message.id)?.resolve(message.value);
      case 'error':
        return this.#waiting.get(message.id)?.reject(fromSent(message.error, this.errorClasses));
    }
  }

  async #serve({ id, target, name, args }: ChannelMessage & { kind: 'call' }): Promise<void> {
    const signals = new Map<number, AbortController>();
    this.#serving.set(id, signals);
    const values = args.map((argument, index) => {
      if (argument.kind === 'value') return argument.value;
      if (argument.kind === 'object') return this.#proxyOf(argument.target);
      const controller = new AbortController();
      signals.set(index, controller);
      if (argument.isAborted) controller.abort();
      return controller.signal;
    });
    try {
      const methods = this.#targets.get(target) as Methods | undefined;
      if (!methods) throw new Error(`"${name}" was called after the call that passed its object had ended`);
      this.#send({ kind: 'result', id, value: await methods[name](...values) });
    } catch (error) {
      this.#send({ kind: 'error', id, error: toSent(error, this.errorClasses) });
    } finally {
      this.#serving.delete(id);
    }
  }

  #send(message: ChannelMessage): void {
    if (this.#closedBy) return;
    const packed = pack(message);
    this.port.postMessage(packed, [packed.bytes.buffer as ArrayBuffer]);
  }
}
