/** An item as it was published: a VOEvent, a JSON document or an Avro message. */
export interface OriginalPacket {
  readonly bytes: Buffer;
  readonly extension: 'xml' | 'json' | 'avro';
}

/** The packets that a batch's items were read from, by their number. */
export interface Packets {
  /** The batch has only some of their fields, so a writer has to read them again. */
  readonly lacksFields?: boolean;
  get(index: number): OriginalPacket;
  /** These packets, with the options to read them again. No index is repeated. */
  document(indexes: readonly number[]): { readonly options: object; readonly bytes: Buffer };
}

/** Says that each of a batch's rows is a whole packet. */
export interface Origin {
  readonly packets: Packets;
  /** Each row's packet. Without it, they have the same numbers. */
  readonly indexes?: Int32Array;
}
