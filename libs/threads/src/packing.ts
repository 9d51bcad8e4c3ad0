import { DefaultDeserializer, DefaultSerializer } from 'node:v8';
import { bulkMemoryOf } from './bulk.js';
import { noteBulk } from './garbage.js';

/** A value on its way to another thread: a copy of it, and the memory of the bulk Buffers in it. */
export interface Packed {
  readonly bytes: Uint8Array;
  readonly shared: readonly SharedArrayBuffer[];
}

declare module 'v8' {
  interface DefaultSerializer {
    _writeHostObject(view: ArrayBufferView): void;
  }
  interface DefaultDeserializer {
    _readHostObject(): ArrayBufferView;
  }
}

/** Each view is preceded by its number among the shared ones, counted from 1, or by this value if it is copied. */
const COPIED = 0;

class Packer extends DefaultSerializer {
  readonly shared: SharedArrayBuffer[] = [];

  override _writeHostObject(view: ArrayBufferView): void {
    const memory = bulkMemoryOf(view);
    this.writeUint32(memory ? this.shared.push(memory) : COPIED);
    if (!memory) super._writeHostObject(view);
  }
}

class Unpacker extends DefaultDeserializer {
  constructor(private readonly packed: Packed) {
    super(packed.bytes);
  }

  override _readHostObject(): ArrayBufferView {
    const number = this.readUint32();
    if (number === COPIED) return super._readHostObject();
    const memory = this.packed.shared[number - 1];
    noteBulk(memory.byteLength);
    return Buffer.from(memory);
  }
}

/** Serializes a value. `postMessage` alone would copy all the memory behind a Buffer, and deliver a Uint8Array. */
export function pack(value: unknown): Packed {
  const packer = new Packer();
  packer.writeHeader();
  packer.writeValue(value);
  return { bytes: packer.releaseBuffer(), shared: packer.shared };
}

export function unpack(packed: Packed): unknown {
  const unpacker = new Unpacker(packed);
  unpacker.readHeader();
  return unpacker.readValue();
}
