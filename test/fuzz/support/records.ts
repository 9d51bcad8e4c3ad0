/** The record as version 1 has it. */
export function withoutChecksum(record: Buffer) {
  return Buffer.concat([Buffer.from('SG\x01'), record.subarray(3, 8), record.subarray(12)]);
}
