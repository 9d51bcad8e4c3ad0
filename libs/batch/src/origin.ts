/** An item as it was published: a VOEvent, a JSON document or an Avro message. */
export interface OriginalPacket {
  readonly bytes: Buffer;
  readonly extension: 'xml' | 'json' | 'avro';
}

/** The packets that a batch's items were read from, by their number. */
export interface Packets {
  /** Whether the batch has only some of the packets' fields, so that a writer has to read them again. */
  readonly lacksFields?: boolean;
  get(index: number): OriginalPacket;
  /** A document of the chosen packets, with the options to read it again. No index may be repeated. */
  document(indexes: readonly number[]): { readonly options: object; readonly bytes: Buffer };
}

/** The packets of a batch in which each row is a whole packet. */
export interface PacketOrigin {
  readonly packets: Packets;
  /** The number of each row's packet. If this is absent, row n is packet n. */
  readonly indexes?: Int32Array;
}
