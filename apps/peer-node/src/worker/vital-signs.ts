/** The byte offset of each part of the shared memory. A member's id has at most 64 bytes. */
const AT = { pulse: 0, memberLength: 4, member: 5, end: 69 };

/** A worker thread's state in shared memory, which the main thread can read even if the worker hangs or has died. */
export class VitalSigns {
  readonly #bytes: Buffer;
  readonly #pulse: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(AT.end)) {
    this.#bytes = Buffer.from(memory);
    this.#pulse = new Int32Array(memory, AT.pulse, 1);
  }

  /** A counter that keeps changing for as long as the thread's timers run. */
  get pulse(): number {
    return Atomics.load(this.#pulse, 0);
  }

  /** The member whose query is running. */
  get member(): string | undefined {
    return this.#bytes.toString('latin1', AT.member, AT.member + this.#bytes[AT.memberLength]) || undefined;
  }

  set member(id: string | undefined) {
    this.#bytes[AT.memberLength] = id === undefined ? 0 : this.#bytes.write(id, AT.member, 'latin1');
  }

  beat(): void {
    Atomics.add(this.#pulse, 0, 1);
  }
}
