import { NewerFormat } from '#common';
import { AvroCursor, AvroError } from './cursor.js';
import { Encoder } from './encoder.js';
import { ContainerHead, type Envelope, type Packet } from './packet.js';
import { unpackSchema } from './schema.js';

/*
 * A bundle is how Avro records are sent to a hub and stored there. Unlike a container, it can mix schemas, and keeps
 * their ids. In Avro's encoding: the opening; the number of schemas; for each its id, or -1 and as bytes its container's
 * deflated header, and as bytes the deflated JSON list of its definitions; the number of records; for each its schema's index and its bytes.
 */

/** The first bytes of a bundle. The last of them is the version. */
export const BUNDLE_OPENING = Buffer.from('SGA\x01');
const NO_ID = -1;
const ID_MAX = 2 ** 32 - 1;
export const BUNDLE_SCHEMAS_MAX = 64;
/** These two sizes are estimates, which spare most bundles a second buffer. */
const HEAD_BYTES_USUAL = 4096;
const RECORD_PREFIX_BYTES = 5;

/** A record of at least this size is not copied, but becomes a piece of its own. */
const UNCOPIED_BYTES = 16 * 1024;

/** Encodes a bundle in pieces. The records must have no more than BUNDLE_SCHEMAS_MAX envelopes among them. */
export function bundlePieces(packets: readonly Packet[]): Buffer[] {
  const envelopes = [...new Set(packets.map(({ envelope }) => envelope))];
  const copied = packets.filter(({ bytes }) => bytes.length < UNCOPIED_BYTES);
  const out = new Encoder(
    copied.reduce((size, { bytes }) => size + bytes.length + RECORD_PREFIX_BYTES, HEAD_BYTES_USUAL),
  );
  out.append(BUNDLE_OPENING);
  out.long(envelopes.length);
  for (const { frame, schema } of envelopes) {
    out.long(typeof frame === 'number' ? frame : NO_ID);
    if (typeof frame !== 'number') out.sized(frame.packed);
    out.sized(schema.packed);
  }
  out.long(packets.length);
  const pieces: Buffer[] = [];
  let taken = 0;
  for (const { envelope, bytes } of packets) {
    out.long(envelopes.indexOf(envelope));
    out.long(bytes.length);
    if (bytes.length < UNCOPIED_BYTES) out.append(bytes);
    else {
      pieces.push(out.view().subarray(taken), bytes);
      taken = out.length;
    }
  }
  return taken < out.length ? [...pieces, out.view().subarray(taken)] : pieces;
}

export function joinPieces(pieces: readonly Buffer[]): Buffer {
  return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
}

export function encodeBundle(packets: readonly Packet[]): Buffer {
  return joinPieces(bundlePieces(packets));
}

export function readBundleHead(cursor: AvroCursor): { envelopes: Envelope[]; count: number } {
  const opening = cursor.take(BUNDLE_OPENING.length);
  if (!opening.subarray(0, -1).equals(BUNDLE_OPENING.subarray(0, -1)))
    throw new AvroError('this is neither an Avro container nor a Confluent-framed message.');
  if (!opening.equals(BUNDLE_OPENING)) throw new NewerFormat('this bundle of Avro records needs a newer StarGlobe.');
  const length = cursor.long();
  if (length < 0 || length > BUNDLE_SCHEMAS_MAX) throw new AvroError(`a bundle can't have ${length} schemas.`);
  const entries = Array.from({ length }, () => {
    const id = cursor.long();
    return { id, frame: id === NO_ID ? new ContainerHead({ packed: cursor.take() }) : id, packed: cursor.take() };
  });
  const count = cursor.long();
  if (count < 0 || entries.some(({ id }) => id < NO_ID || id > ID_MAX)) throw new AvroError('the bundle is damaged.');
  const envelopes = entries.map(({ frame, packed }) => ({ frame, schema: unpackSchema(packed) }));
  return { envelopes, count };
}

/** Reads the next record of a bundle, without checking its bytes. */
export function readBundled(cursor: AvroCursor, envelopes: readonly Envelope[]): Packet {
  const index = cursor.long();
  if (index < 0 || index >= envelopes.length) throw new AvroError(`the bundle has no schema ${index}.`);
  return { envelope: envelopes[index], bytes: cursor.take() };
}

/** Returns the records of a bundle without checking them, so they must have been checked before they were bundled. */
export function decodeBundle(bytes: Buffer): Packet[] {
  const cursor = new AvroCursor(bytes);
  const { envelopes, count } = readBundleHead(cursor);
  const packets: Packet[] = [];
  while (packets.length < count) packets.push(readBundled(cursor, envelopes));
  if (cursor.at < bytes.length) throw new AvroError('the bundle has bytes after its last record.');
  return packets;
}
