import { crc32 } from '@node-rs/crc32';
import { NewerFormat } from '#common';
import { concatBulk } from '#threads';
import { decoding, requireSound } from './damage.js';

const MAGIC = 'SG';
const RECORD_VERSION = 2;
/** Records of this version have no checksum, so their header starts at the checksum's offset. */
const UNCHECKED_VERSION = 1;
/** The byte offset of each part of a record. */
const AT = { version: 2, kind: 3, headerLength: 4, checksum: 8, header: 12 };
const OPENING = Buffer.from([...Buffer.from(MAGIC), RECORD_VERSION]);

/** A record stores its kind as an index into this list, so new kinds go at the end. */
const KINDS = ['items', 'results', 'closing', 'parcel', 'rows', 'gap', 'region', 'packets', 'reject'] as const;
type RecordKind = (typeof KINDS)[number];

/** The records that have passed their checksum, which is computed once although each reader asks for the kind. */
const verified = new WeakSet<Buffer>();

/** Computes the checksum as if the first three bytes were intact, so that damage to those is recognized too. */
function checksumOf(record: Buffer): number {
  const ofPrefix = crc32(record.subarray(AT.kind, AT.checksum), crc32(OPENING));
  return crc32(record.subarray(AT.header), ofPrefix);
}

/** Whether a record was changed after it was written. A record without a checksum always counts as intact. */
export function isDamaged(record: Buffer): boolean {
  if (verified.has(record)) return false;
  const claimsThisVersion = OPENING.equals(record.subarray(0, OPENING.length));
  const hasItsChecksum = record.length >= AT.header && record.readUInt32BE(AT.checksum) === checksumOf(record);
  if (claimsThisVersion !== hasItsChecksum) return true;
  verified.add(record);
  return false;
}

/** Builds a record: "SG", version, kind, the header's length, a CRC-32 of all other bytes, JSON header and body. */
export function seal(kind: RecordKind, header: unknown, body: Uint8Array = Buffer.alloc(0)): Buffer {
  return sealPieces(kind, JSON.stringify(header), [body]);
}

/** Like `seal`, for a header that is JSON already and a body that comes in pieces. */
export function sealPieces(kind: RecordKind, header: string, body: readonly Uint8Array[]): Buffer {
  const json = Buffer.from(header);
  const record = concatBulk([OPENING, Buffer.alloc(AT.header - OPENING.length), json, ...body]);
  record[AT.kind] = KINDS.indexOf(kind);
  record.writeUInt32BE(json.length, AT.headerLength);
  record.writeUInt32BE(checksumOf(record), AT.checksum);
  return record;
}

/** Returns a record's kind. Every reader of a record starts here, so this also checks for damage. */
export function kindOf(record: Buffer): RecordKind {
  requireSound(!isDamaged(record), 'it fails its checksum');
  if (record.toString('latin1', 0, MAGIC.length) !== MAGIC)
    throw new Error('the log holds a record that StarGlobe did not write');
  if (record[AT.version] > RECORD_VERSION)
    throw new NewerFormat(`a record has version ${record[AT.version]}, which needs a newer StarGlobe`);
  requireSound(record.length >= AT.checksum && record[AT.kind] < KINDS.length, 'it is of no known kind');
  return KINDS[record[AT.kind]];
}

/** Splits a record into header and body. `isSound` checks the parsed header, and may throw for a malformed one. */
export function unseal<Header>(
  kind: RecordKind,
  record: Buffer,
  isSound: (header: Header) => boolean = () => true,
): [header: Header, body: Buffer] {
  const found = kindOf(record);
  requireSound(found === kind, `expected one of ${kind}, but found one of ${found}`);
  const headerStart = record[AT.version] === UNCHECKED_VERSION ? AT.checksum : AT.header;
  const bodyStart = headerStart + record.readUInt32BE(AT.headerLength);
  return decoding(() => {
    const header = JSON.parse(record.toString('utf8', headerStart, bodyStart)) as Header;
    requireSound(bodyStart <= record.length && isSound(header), `its header is not that of ${kind}`);
    return [header, record.subarray(bodyStart)];
  });
}
