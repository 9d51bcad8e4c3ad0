import { BUNDLE_SCHEMAS_MAX } from '../formats/avro/bundle.js';
import { batchOf } from '../formats/avro/items.js';
import type { Envelope, Packet } from '../formats/avro/packet.js';
import { partOfPackets, RECORD_BYTES } from '../formats/avro/read-avro.js';
import { errorInRow } from '../reading/input-error.js';
import { CHUNK_BYTES, type ParsedPart } from '../reading/part.js';
import { EVERYTHING, type Wanted } from '../reading/wanted.js';
import { ColumnMismatch } from './binding.js';
import { ItemEncoder } from './item-encoder.js';
import type { StorageLayout } from './storage-layout.js';

interface Settings {
  readonly wanted?: Wanted;
  readonly pageBytes?: number;
  /** Called with the size of each item in the layout. */
  readonly onStored: (bytes: number) => void;
}

/** Converts items to a stream's layout. It yields those before the first that doesn't fit, and throws an InputError. */
export async function* readTyped(
  parts: AsyncIterable<ParsedPart>,
  layout: StorageLayout,
  settings: Settings,
): AsyncGenerator<ParsedPart> {
  const { wanted = EVERYTHING, pageBytes = 0, onStored } = settings;
  const encoder = new ItemEncoder(layout);

  for await (const { batch, notes } of parts) {
    let row = 0;
    do {
      const first = row;
      const packets: Packet[] = [];
      const envelopes = new Set<Envelope>();
      let mismatch: ColumnMismatch | undefined;
      try {
        // The parts are cut by size, because missing values take room too and a page can grow a thousandfold.
        const sizeMax = Math.max(CHUNK_BYTES, pageBytes);
        for (let size = 0; row < batch.length && size < sizeMax && envelopes.size < BUNDLE_SCHEMAS_MAX; row++) {
          const packet = encoder.encode(batch, row);
          packets.push(packet);
          envelopes.add(packet.envelope);
          onStored(packet.bytes.length);
          size += packet.bytes.length + RECORD_BYTES;
        }
      } catch (error) {
        if (!(error instanceof ColumnMismatch)) throw error;
        mismatch = error;
      }
      const items = batchOf(packets, wanted, (index) => batch.locate(first + index));
      yield partOfPackets(packets, { batch: items, schema: [layout.field], wanted, notes: first === 0 ? notes : [] });
      if (mismatch) throw errorInRow(mismatch.message, batch, row);
    } while (row < batch.length);
  }
}
