import type Broker from 'kafkajs/src/broker';
import Encoder from 'kafkajs/src/protocol/encoder';
import { createErrorFromCode } from 'kafkajs/src/protocol/error';

/* Kafka's encoding of requests and answers, for the versions that kafkajs lacks. */

/** What Kafka writes for an absent replica, epoch or offset. */
export const NONE = -1;
const UUID_BYTES = 16;
const UNKNOWN_TOPIC_OR_PARTITION = 3;
/** The codes of UNKNOWN_TOPIC_ID and INCONSISTENT_TOPIC_ID, which kafkajs doesn't know. */
const TOPIC_ID_ERRORS = [100, 103];

export interface Api {
  readonly apiKey: number;
  readonly apiVersion: number;
  readonly apiName: string;
  /** A flexible version writes lengths as varints, and ends each structure with tagged fields. */
  readonly isFlexible?: boolean;
}

export function supports(broker: Broker, { apiKey, apiVersion }: Api): boolean {
  return (broker.versions[apiKey]?.maxVersion ?? NONE) >= apiVersion;
}

export class RequestWriter {
  readonly encoder = new Encoder();

  constructor(private readonly isFlexible: boolean) {}

  int8(value: number): this {
    this.encoder.writeInt8(value);
    return this;
  }

  int32(value: number): this {
    this.encoder.writeInt32(value);
    return this;
  }

  int64(value: number): this {
    return this.int32(Math.floor(value / 2 ** 32)).int32(value | 0);
  }

  uuid(hex: string): this {
    this.encoder.writeBuffer(Buffer.from(hex, 'hex'));
    return this;
  }

  string(text: string): this {
    if (this.isFlexible) this.encoder.writeUVarInt(Buffer.byteLength(text) + 1).writeBuffer(Buffer.from(text));
    else this.encoder.writeString(text);
    return this;
  }

  /** Writes an array of structures, or Kafka's null array. */
  structures<Entry>(entries: readonly Entry[] | null, write: (entry: Entry) => void = () => undefined): this {
    const length = entries?.length ?? NONE;
    if (this.isFlexible) this.encoder.writeUVarInt(length + 1);
    else this.int32(length);
    for (const entry of entries ?? []) {
      write(entry);
      this.endStructure();
    }
    return this;
  }

  endStructure(): void {
    if (this.isFlexible) this.int8(0);
  }
}

export class AnswerReader {
  #at = 0;

  constructor(
    private readonly answer: Buffer,
    private readonly isFlexible: boolean,
  ) {}

  /** Skips bytes, and returns the position at which they start. */
  skip(length: number): number {
    const start = this.#at;
    this.#at += length;
    if (this.#at > this.answer.length) throw new RangeError("a broker's answer is shorter than it states");
    return start;
  }

  int32(): number {
    return this.answer.readInt32BE(this.skip(4));
  }

  int64(): bigint {
    return this.answer.readBigInt64BE(this.skip(8));
  }

  offset(): number {
    return Number(this.int64());
  }

  /** Reads an error code. Returns undefined if it is the code for success. */
  error(): Error | undefined {
    const code = this.answer.readInt16BE(this.skip(2));
    if (code === 0) return undefined;
    return createErrorFromCode(TOPIC_ID_ERRORS.includes(code) ? UNKNOWN_TOPIC_OR_PARTITION : code);
  }

  uuid(): string {
    return this.#take(UUID_BYTES).toString('hex');
  }

  /** Reads a string. A null string reads as empty, as null bytes and null arrays do. */
  string(): string {
    return this.#take(this.isFlexible ? this.#varint() - 1 : this.answer.readInt16BE(this.skip(2))).toString();
  }

  bytes(): Buffer {
    return this.#take(this.#length());
  }

  skipInt32s(): void {
    this.#take(4 * this.#length());
  }

  structures<Entry>(read: () => Entry): Entry[] {
    const entries: Entry[] = [];
    for (let left = this.#length(); left > 0; left--) {
      entries.push(read());
      this.endStructure();
    }
    return entries;
  }

  endStructure(): void {
    if (!this.isFlexible) return;
    for (let taggedFields = this.#varint(); taggedFields > 0; taggedFields--) {
      this.#varint();
      this.skip(this.#varint());
    }
  }

  #take(length: number): Buffer {
    return this.answer.subarray(this.skip(Math.max(0, length)), this.#at);
  }

  #length(): number {
    return this.isFlexible ? this.#varint() - 1 : this.int32();
  }

  #varint(): number {
    let value = 0;
    for (let weight = 1; ; weight *= 0x80) {
      const byte = this.answer[this.skip(1)];
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value;
    }
  }
}

/** Sends one request. `read` starts after the throttle time, with which all the answers used here begin. */
export async function exchange<Answer>(
  broker: Broker,
  { isFlexible = false, ...api }: Api,
  write: (writer: RequestWriter) => void,
  read: (reader: AnswerReader) => Answer,
): Promise<Answer> {
  const writer = new RequestWriter(isFlexible);
  // This ends the request's header, since kafkajs writes and reads headers without their tagged fields.
  writer.endStructure();
  write(writer);
  writer.endStructure();
  const decode = (raw: Buffer): { clientSideThrottleTime: number; answer: Answer } => {
    const reader = new AnswerReader(raw, isFlexible);
    reader.endStructure();
    return { clientSideThrottleTime: reader.int32(), answer: read(reader) };
  };
  const request = { ...api, encode: () => writer.encoder };
  const { answer } = await broker.connectionPool.send({ request, response: { decode, parse: (data) => data } });
  return answer;
}
