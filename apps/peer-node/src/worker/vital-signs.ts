/** Where each part is, in bytes. A member's id has at most 64. */
const AT = { pulse: 0, memberLength: 4, member: 5, end: 69 };

/** Memory that a pipelines' thread shares with the main thread, which can read it also while that thread hangs or after it has died. */
export class VitalSigns {
  readonly #bytes: Buffer;
  readonly #pulse: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(AT.end)) {
    this.#bytes = Buffer.from(memory);
    this.#pulse = new Int32Array(memory, AT.pulse, 1);
  }

  /** It changes while the thread gets to its timers. */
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
