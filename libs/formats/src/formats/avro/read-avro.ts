import type { Batch, Field } from '#batch';
import { NewerFormat } from '#common';
import { InputError } from '../../reading/input-error.js';
import type { Document } from '../../reading/parser.js';
import { CHUNK_BYTES, inGroups, isEnough, type ParsedPart } from '../../reading/part.js';
import type { ReaderSettings } from '../../reading/reader.js';
import { SchemaCheck } from '../../reading/schema-check.js';
import { EVERYTHING, type FieldChoice, type Wanted } from '../../reading/wanted.js';
import { BUNDLE_SCHEMAS_MAX, bundlePieces, decodeBundle, joinPieces } from './bundle.js';
import { AvroError } from './cursor.js';
import { ChunkFeed } from './feed.js';
import { batchOf } from './items.js';
import type { Envelope, Packet } from './packet.js';
import { Unpacker, type UnpackerSettings } from './unpacker.js';

/** The bytes that a record counts for beyond its own, so that a batch of tiny records is bounded too. */
export const RECORD_BYTES = 32;

type AvroSettings = ReaderSettings & UnpackerSettings;

/** Returns the fields to decode. If the stream has a schema, its check has to see all of them. */
function wantedUnder({ schema, wanted = EVERYTHING }: AvroSettings): Wanted {
  return schema ? EVERYTHING : wanted;
}

function fieldsOf(packets: readonly Packet[]): Field[] {
  return [...new Set(packets.map(({ envelope }) => envelope.schema.field))];
}

function* documentsOf(chosen: readonly Packet[], itemsMax?: number): ReturnType<ParsedPart['documents']> {
  if (chosen.some(({ projectedType: extractType }) => extractType))
    throw new Error('the packets of this part were dropped');
  for (const group of inGroups(chosen, ({ bytes }) => bytes.length, itemsMax)) {
    const pieces = bundlePieces(group);
    yield {
      options: { format: 'avro' },
      count: group.length,
      pieces,
      get bytes() {
        return joinPieces(pieces);
      },
    };
  }
}

/** Completes a part whose batch has the items of these records, or of the first of them. */
export function partOfPackets(packets: readonly Packet[], part: Omit<ParsedPart, 'fields' | 'documents'>): ParsedPart {
  const documents: ParsedPart['documents'] = ({ rows = [...part.batch.bases.keys()], itemsMax } = {}) => {
    const chosen = rows.map((row) => packets[row]);
    return documentsOf(chosen, itemsMax);
  };
  return { ...part, fields: fieldsOf(packets), documents };
}

/** The records that wait to become a part. */
class PendingRecords {
  size = 0;
  #packets: Packet[] = [];
  #before = 0;
  readonly #envelopes = new Set<Envelope>();
  readonly #check: SchemaCheck | undefined;

  constructor(private readonly settings: AvroSettings) {
    this.#check = settings.schema && new SchemaCheck(settings.schema);
  }

  get isFull(): boolean {
    const usualBytes = Math.max(CHUNK_BYTES, this.settings.pageBytes ?? 0);
    return isEnough(this.#packets.length, this.size, usualBytes) || this.#envelopes.size === BUNDLE_SCHEMAS_MAX;
  }

  add(packet: Packet): void {
    this.#packets.push(packet);
    this.#envelopes.add(packet.envelope);
    this.size += packet.bytes.length + RECORD_BYTES;
  }

  *flush(declared: readonly Field[] | undefined, notes: readonly string[] = []): Generator<ParsedPart> {
    const packets = this.#packets;
    const before = this.#before;
    if (packets.length + notes.length === 0) return;
    this.#packets = [];
    this.#before += packets.length;
    this.size = 0;
    this.#envelopes.clear();
    const { source, schema } = this.settings;
    const wanted = wantedUnder(this.settings);
    const found = batchOf(packets, wanted, (row) => `${source}, record ${before + row + 1}`);
    const refusal = this.#check?.findRefusal(found);
    const batch = found.slice(0, refusal?.row);
    yield partOfPackets(packets, { batch, schema: schema ?? declared, wanted, notes });
    if (refusal) throw refusal.error;
  }
}

/** Reads Avro in any framing. At a fault, it yields the items before the fault and then throws an InputError. */
export async function* readAvro(chunks: AsyncIterable<Buffer>, settings: AvroSettings): AsyncGenerator<ParsedPart> {
  const iterator = chunks[Symbol.asyncIterator]();
  const only = settings.dropsPackets ? wantedUnder(settings) : undefined;
  const unpacker = new Unpacker(new ChunkFeed(iterator), settings, only);
  const pending = new PendingRecords(settings);
  try {
    for (const step of unpacker.steps()) {
      const isWait = typeof step === 'function';
      if (!isWait) pending.add(step);
      if (isWait ? pending.size >= (settings.pageBytes ?? 0) : pending.isFull) yield* pending.flush(unpacker.schema);
      if (isWait) await step();
    }
    // A container that was cut off right after its header can't be told from an empty one.
    const notes = unpacker.records === 0 ? [`${settings.source}: the input has no records. It may be cut off.`] : [];
    yield* pending.flush(unpacker.schema, notes);
  } catch (error) {
    yield* pending.flush(unpacker.schema);
    const isOfInput = error instanceof AvroError || error instanceof NewerFormat;
    throw isOfInput ? new InputError(error.message, { source: unpacker.place }) : error;
  } finally {
    await iterator.return?.();
  }
}

/** Returns the items of a bundle that `readAvro` has made. */
export function decodeAvro({ bytes }: Document, source: string, choice?: FieldChoice): Batch {
  const packets = decodeBundle(bytes);
  choice?.onFields(fieldsOf(packets));
  return batchOf(packets, choice?.wanted ?? EVERYTHING, (row) => `${source}, record ${row + 1}`);
}
