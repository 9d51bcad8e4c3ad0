import { ByteWriter, Literal } from '#batch';
import type { Packet } from './packet.js';
import { NULL, writeScalarJson } from './scalar-text.js';
import { Skipper } from './skipper.js';
import type { AvroType } from './types.js';

const EMPTY_LIST = new Literal('[]');
/** An alert takes about this many times its bytes as JSON. */
const GROWTH = 4;

const keysByRecord = new WeakMap<AvroType, readonly Literal[]>();

/** Returns the JSON text that comes before each field's value. */
function keysOf(record: AvroType): readonly Literal[] {
  let keys = keysByRecord.get(record);
  if (keys === undefined) {
    keys = record.names.map((name, index) => new Literal(`${index === 0 ? '{' : ','}${JSON.stringify(name)}:`));
    keysByRecord.set(record, keys);
  }
  return keys;
}

/** Writes one record as its item would be written. */
class LineWriter {
  /** Set if a map has had a key twice. An item gathers such values in a list, which this writer can't. */
  hasRepeatedKey = false;

  constructor(
    private readonly cursor: Skipper,
    private readonly out: ByteWriter,
  ) {}

  value(declared: AvroType): void {
    const type = this.cursor.branch(declared);
    if (type.encoding === 'null') this.#absence(declared);
    else if (type.scalar) writeScalarJson(this.cursor, type, this.out);
    else if (type.encoding === 'record') this.#record(type);
    else if (type.encoding === 'array') this.#array(type.parts[0]);
    else this.#map(type.parts[0]);
  }

  #absence({ parts }: AvroType): void {
    this.out.literal(parts.find(({ encoding }) => encoding !== 'null')?.encoding === 'array' ? EMPTY_LIST : NULL);
  }

  #record(record: AvroType): void {
    const keys = keysOf(record);
    this.cursor.enter(keys.length, 0);
    for (let index = 0; index < keys.length; index++) {
      this.out.literal(keys[index]);
      this.value(record.parts[index]);
    }
    this.out.text(keys.length > 0 ? '}' : 'null');
  }

  #array(member: AvroType): void {
    let opening = '[';
    for (let count; (count = this.cursor.blockCount()) > 0;) {
      this.cursor.enter(count, 0);
      for (; count > 0; count--, opening = ',') {
        this.out.text(opening);
        this.value(member);
      }
    }
    this.out.text(opening === '[' ? '[]' : ']');
  }

  #map(member: AvroType): void {
    const keys = new Set<string>();
    for (let count; (count = this.cursor.blockCount()) > 0;) {
      this.cursor.enter(count, 0);
      for (; count > 0; count--) {
        const key = this.cursor.take().toString();
        this.hasRepeatedKey ||= keys.has(key);
        this.out.text(`${keys.size === 0 ? '{' : ','}${JSON.stringify(key)}:`);
        keys.add(key);
        this.value(member);
      }
    }
    this.out.text(keys.size > 0 ? '}' : 'null');
  }
}

/** Writes records as lines of JSON without building their items. Returns undefined if one needs its item. */
export function linesOfPackets(packets: readonly Packet[]): Buffer | undefined {
  const out = new ByteWriter(GROWTH * packets.reduce((sum, { bytes }) => sum + bytes.length, 0));
  for (const { envelope, bytes } of packets) {
    const writer = new LineWriter(new Skipper(bytes), out);
    writer.value(envelope.schema.root);
    if (writer.hasRepeatedKey) return undefined;
    out.text('\n');
  }
  return out.view();
}
