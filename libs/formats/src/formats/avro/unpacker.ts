import type { Field } from '#batch';
import type { Wanted } from '../../reading/wanted.js';
import { BUNDLE_OPENING, readBundled, readBundleHead } from './bundle.js';
import { CONTAINER_OPENING, readBlocks, readHeader, recordsIn } from './container.js';
import { AvroError } from './cursor.js';
import { awaiting, type ChunkFeed, type Wait, type Waiting } from './feed.js';
import { FRAME_BYTES, type Envelope, type Packet } from './packet.js';
import { takeRecord } from './projection.js';
import { UnknownSchemaError, type SchemaSource } from './schema-source.js';

const FRAME_MARK = 0;
const SINGLE_OBJECT_MARK = 0xc3;
const NO_SOURCE =
  'no schemas were given. Name their folder or registry: for a file as in FILE[schemas=DIR], and on a hub with its --schemas.';

type Steps = Generator<Packet | Wait, void, void>;

export interface UnpackerSettings {
  readonly source: string;
  readonly schemas?: SchemaSource;
  /** Called with what each compressed block or schema grows by. */
  readonly onBytes?: (count: number) => void;
}

/** Finds and checks the records of an input: containers, framed messages or bundles, one after another. */
export class Unpacker {
  /** The schema in a container's header, if the input starts with a container. */
  schema: readonly Field[] | undefined;
  records = 0;
  #messageStart: number | undefined;
  #isInHeader = true;
  readonly #byId = new Map<number, Envelope>();

  constructor(
    private readonly feed: ChunkFeed,
    private readonly settings: UnpackerSettings,
    /** If this is given, the packets may keep only these fields. */
    private readonly only?: Wanted,
  ) {}

  get place(): string {
    const { source } = this.settings;
    if (this.#isInHeader && this.records === 0) return source;
    return `${source}, record ${this.records + 1}${this.#messageStart === undefined ? '' : ` at byte ${this.#messageStart}`}`;
  }

  *steps(): Steps {
    if ((yield* this.feed.peek()) === undefined) throw new AvroError('the input is empty. It may be cut off.');
    for (let first; (first = yield* this.feed.peek()) !== undefined;) {
      for (const step of this.#stepsFrom(first)) {
        if (typeof step !== 'function') this.records++;
        yield step;
      }
    }
  }

  #stepsFrom(first: number): Steps {
    const isAfterMessage = this.#messageStart !== undefined;
    this.#messageStart = isAfterMessage || first === FRAME_MARK ? this.feed.offset : undefined;
    if (first === FRAME_MARK) return this.#message();
    if (isAfterMessage)
      throw new AvroError('no message starts here. The one before may have been written with another schema.');
    if (first === CONTAINER_OPENING[0]) return this.#container();
    if (first === BUNDLE_OPENING[0]) return this.#bundle();
    const found = first === SINGLE_OBJECT_MARK ? "Avro's single-object encoding, " : '';
    throw new AvroError(`this is ${found}neither an Avro container nor a Confluent-framed message.`);
  }

  *#container(): Steps {
    const header = yield* this.feed.take('the header', readHeader);
    if (this.#isInHeader) this.schema = [header.envelope.schema.field];
    this.#isInHeader = false;
    yield* readBlocks(this.feed, header, this.only, this.settings.onBytes);
  }

  *#bundle(): Steps {
    const { envelopes, count } = yield* this.feed.take('the header', readBundleHead);
    for (const { schema, frame } of envelopes) {
      // A header that can't be unpacked is refused now, rather than when someone asks for a stored packet.
      const headBytes = typeof frame === 'number' ? 0 : frame.bytes.length;
      this.settings.onBytes?.(schema.text.length + headBytes);
    }
    this.#isInHeader = false;
    for (let left = count; left > 0; left--) {
      const { bytes, envelope } = yield* this.feed.take('a record', (cursor) => readBundled(cursor, envelopes));
      yield* recordsIn(bytes, 1, envelope, this.only);
    }
  }

  *#message(): Steps {
    this.#isInHeader = false;
    const id = yield* this.feed.take('the message', (cursor) => cursor.take(FRAME_BYTES).readUInt32BE(1));
    const envelope = this.#byId.get(id) ?? (yield* this.#lookUp(id));
    yield yield* this.feed.take('the message', (cursor) => takeRecord(cursor, envelope, this.only));
  }

  *#lookUp(id: number): Waiting<Envelope> {
    const { schemas } = this.settings;
    const schema = schemas && (yield* awaiting(() => schemas.find(id)));
    if (!schema) {
      const reason = `the message's schema id is ${id}, but ${schemas?.explainAbsence(id) ?? NO_SOURCE}`;
      throw new UnknownSchemaError(reason, { source: this.place });
    }
    const envelope = { frame: id, schema };
    this.#byId.set(id, envelope);
    return envelope;
  }
}
