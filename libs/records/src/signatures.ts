import { areCounts } from './damage.js';
import { kindOf, seal, unseal } from './envelope.js';
import { decodeParcel, encodeParcel, type Parcel } from './parcel.js';

/** Tags a record of a subscription that has replaced another, so that the old one's followers know where to stop. */
export function signResults(parcel: Parcel): Buffer {
  const { serial, count, bytes } = parcel;
  return count > 0 ? encodeParcel(parcel) : seal('closing', { ...unseal<object>('closing', bytes)[0], serial });
}

/** Returns the serial number on a record of results or on their closing record, or 0 if it has none. */
export function signatureOf(record: Buffer): number {
  if (kindOf(record) === 'parcel') return decodeParcel(record).serial;
  if (kindOf(record) !== 'closing') return 0;
  return unseal<Partial<Parcel>>('closing', record, ({ serial = 0 }) => areCounts(serial))[0].serial ?? 0;
}
