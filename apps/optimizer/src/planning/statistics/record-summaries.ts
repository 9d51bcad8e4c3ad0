import { Structure, type Field } from '#batch';
import { NOTHING, StreamUnits, type UnitDeclaration } from '#formats';
import type { LogRecord } from '#log';
import { summarize, type Statistics } from '#planner';
import { decodeItems, isDamaged } from '#records';

function intact(records: readonly LogRecord[]): LogRecord[] {
  return records.filter(({ bytes }) => !isDamaged(bytes));
}

/** What the optimizer learns by decoding a stream's records. Damaged records are left out. */
export const recordSummaries = {
  statistics(records: readonly LogRecord[], itemsPerSecond: number): Statistics {
    const observed = intact(records).map(({ bytes, first }) => ({
      batch: decodeItems(bytes, first),
      bytes: bytes.length,
    }));
    return summarize(observed, itemsPerSecond);
  },

  fields(records: readonly LogRecord[]): readonly Field[] {
    const structure = new Structure();
    const choice = { wanted: NOTHING, onFields: (fields: readonly Field[]) => void structure.absorb(fields) };
    for (const { bytes, first } of intact(records)) structure.observe(decodeItems(bytes, first, choice));
    return structure.items;
  },

  /** The units that a record declares, or undefined if it is damaged. */
  units({ bytes, first }: LogRecord, stream: string): UnitDeclaration[] | undefined {
    if (isDamaged(bytes)) return undefined;
    const units = new StreamUnits();
    units.observe({ batch: decodeItems(bytes, first) }, stream);
    return units.declarations;
  },
};
