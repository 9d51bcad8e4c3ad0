import { areCounts } from './damage.js';
import { seal, unseal } from './envelope.js';

/** A message or row that a source has set aside. */
export interface Reject {
  readonly source: string;
  /** Its position in the topic, table or folder. */
  readonly position: string;
  readonly reason: string;
  readonly rejectedMs: number;
  /** The bytes of the message, if there was one. */
  readonly bytes?: Buffer;
}

export function encodeReject({ bytes, ...header }: Reject): Buffer {
  return seal('reject', header, bytes);
}

export function decodeReject(record: Buffer): Required<Reject> {
  const [header, bytes] = unseal<Reject>('reject', record, ({ rejectedMs }) =>
    areCounts(new Date(rejectedMs).getTime()),
  );
  return { ...header, bytes };
}
