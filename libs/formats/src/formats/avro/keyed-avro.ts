import { CONTAINER_OPENING, encodeHeader } from './container.js';
import { containerOfRecord, SYNC_BYTES } from './packet.js';

const OPEN_OBJECT = '{'.charCodeAt(0);
const SYNC_MARKER = Buffer.alloc(SYNC_BYTES, 'StarGlobe');

function isRecordSchema(key: Buffer): boolean {
  try {
    const { type, fields } = JSON.parse(key.toString()) as Record<string, unknown>;
    return type === 'record' && Array.isArray(fields);
  } catch {
    return false;
  }
}

/** Reads Kafka messages whose key is an Avro schema and whose value is one bare record, as Fink sends them. */
export class KeyedAvro {
  /** The last key and its container header, cached because neighbouring messages nearly always share a key. */
  #last: { readonly key: Buffer; readonly header?: Buffer } | undefined;

  /** Wraps the message's record in an Avro container. Returns undefined for a message of another form. */
  containerOf(message: { readonly key: Buffer | null; readonly value: Buffer | null }): Buffer | undefined {
    const { key } = message;
    const header = key?.[0] === OPEN_OBJECT ? this.#headerOf(key) : undefined;
    if (!header) return undefined;
    const { value } = message;
    if (!value || value.subarray(0, CONTAINER_OPENING.length).equals(CONTAINER_OPENING)) return undefined;
    return containerOfRecord(header, value);
  }

  #headerOf(key: Buffer): Buffer | undefined {
    if (!this.#last?.key.equals(key)) {
      const header = isRecordSchema(key) ? encodeHeader([['avro.schema', key]], SYNC_MARKER) : undefined;
      this.#last = { key: Buffer.from(key), header };
    }
    return this.#last.header;
  }
}
