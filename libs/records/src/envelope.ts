const MAGIC = 'SG';
const RECORD_VERSION = 1;
const PREFIX_BYTES = 8;

/** A kind's place in this list is stored. */
const KINDS = ['items', 'results', 'closing', 'parcel', 'rows', 'gap', 'region', 'packets', 'reject'] as const;
export type RecordKind = (typeof KINDS)[number];

/** "SG", the version, the kind, the header's length, a JSON header, and the body. */
export function seal(kind: RecordKind, header: unknown, body: Uint8Array = Buffer.alloc(0)): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const prefix = Buffer.alloc(PREFIX_BYTES, MAGIC);
  prefix[2] = RECORD_VERSION;
  prefix[3] = KINDS.indexOf(kind);
  prefix.writeUInt32BE(json.length, 4);
  return Buffer.concat([prefix, json, body]);
}

export function kindOf(record: Buffer): RecordKind {
  if (record.toString('latin1', 0, MAGIC.length) !== MAGIC)
    throw new Error('the log holds a record that StarGlobe did not write');
  if (record[2] > RECORD_VERSION) throw new Error(`a record has version ${record[2]}, which needs a newer StarGlobe`);
  return KINDS[record[3]];
}

export function unseal<Header>(kind: RecordKind, record: Buffer): [header: Header, body: Buffer] {
  if (kindOf(record) !== kind) throw new Error(`expected a record of ${kind}, but found one of ${kindOf(record)}`);
  const bodyStart = PREFIX_BYTES + record.readUInt32BE(4);
  return [JSON.parse(record.toString('utf8', PREFIX_BYTES, bodyStart)) as Header, record.subarray(bodyStart)];
}
