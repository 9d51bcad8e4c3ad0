import type { Batch } from '#batch';
import type { StreamInfo } from '#control';
import { describeItems, type Description } from '#formats';
import type { LogReader } from '#log';
import { readRange, storedRangesOf } from '../../stored-items.js';
import { schemaOfStream } from '../stream-declaration.js';

async function* storedItems(log: LogReader, stream: StreamInfo, takeTurn: () => Promise<void>): AsyncGenerator<Batch> {
  const inTurns: LogReader = {
    extent: (partition) => log.extent(partition),
    read: (partition, position) => log.read(partition, position).finally(takeTurn),
  };
  for (const range of await storedRangesOf(log, stream)) {
    for await (const { batch } of readRange(inTurns, range)) {
      yield batch;
      await takeTurn();
    }
  }
}

/** Describes the oldest stored items. */
export function describeStream(
  log: LogReader,
  stream: StreamInfo,
  takeTurn: () => Promise<void>,
): Promise<Description> {
  const { layout, fields } = schemaOfStream(stream) ?? {};
  return describeItems(storedItems(log, stream, takeTurn), () => layout && fields);
}
