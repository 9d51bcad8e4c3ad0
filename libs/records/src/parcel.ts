import { areCounts } from './damage.js';
import { seal, unseal } from './envelope.js';

/** A subscription's record, tagged for a topic that it shares with others, as between a partition and the merger. */
export interface Parcel {
  /** The subscription's serial number. */
  readonly serial: number;
  /** The number of results, which is 0 for a closing record. */
  readonly count: number;
  readonly bytes: Buffer;
}

export function encodeParcel({ bytes, ...header }: Parcel): Buffer {
  return seal('parcel', header, bytes);
}

export function decodeParcel(record: Buffer): Parcel {
  const [header, bytes] = unseal<Omit<Parcel, 'bytes'>>('parcel', record, ({ serial, count }) =>
    areCounts(serial, count),
  );
  return { ...header, bytes };
}
