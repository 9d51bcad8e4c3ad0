import type { Batch } from '#batch';
import { batchOf } from '../avro/items.js';
import type { Packet } from '../avro/packet.js';
import { documentsOf, RECORD_BYTES } from '../avro/read-avro.js';
import { errorInRow } from '../input-error.js';
import { CHUNK_BYTES, type Part } from '../part.js';
import { EVERYTHING, type Wanted } from '../wanted.js';
import { Misfit } from './binding.js';
import { ItemEncoder } from './item-encoder.js';
import type { Layout } from './layout.js';

interface Settings {
  readonly source: string;
  readonly wanted?: Wanted;
  readonly pageBytes?: number;
  /** Called with the size of each item in the layout. */
  readonly onStored: (bytes: number) => void;
}

/** The same items in a stream's layout. Yields those before the first that doesn't fit, and then throws an InputError. */
export async function* readTyped(parts: AsyncIterable<Part>, layout: Layout, settings: Settings): AsyncGenerator<Part> {
  const { source, wanted = EVERYTHING, pageBytes = 0, onStored } = settings;
  const [{ writing, field }, encoder] = [layout, new ItemEncoder(layout.item)];
  let noted = 0;

  function partOf(packets: readonly Packet[], from: Batch, first: number, notes: readonly string[]): Part {
    const own = [...encoder.notes].slice(noted).map((note) => `${source}: ${note}`);
    noted += own.length;
    return {
      batch: batchOf(packets, wanted, (row) => from.locate(first + row)),
      schema: [field],
      fields: [writing.schema.field],
      notes: [...notes, ...own],
      documents: ({ rows = [...packets.keys()], itemsMax } = {}) => documentsOf(packets, rows, itemsMax),
    };
  }

  for await (const { batch, notes } of parts) {
    let row = 0;
    do {
      const [first, packets] = [row, [] as Packet[]];
      let misfit: Misfit | undefined;
      try {
        // Missing values take room too, so a page can grow a thousandfold.
        for (let size = 0; row < batch.length && size < Math.max(CHUNK_BYTES, pageBytes); row++) {
          const bytes = encoder.encode(batch, row);
          packets.push({ writing, bytes });
          onStored(bytes.length);
          size += bytes.length + RECORD_BYTES;
        }
      } catch (error) {
        if (!(error instanceof Misfit)) throw error;
        misfit = error;
      }
      yield partOf(packets, batch, first, first === 0 ? notes : []);
      if (misfit) throw errorInRow(misfit.message, batch, row);
    } while (row < batch.length);
  }
}
