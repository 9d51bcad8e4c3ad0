import { StreamUnits, type AdmitUnits } from '#formats';
import type { OptimizerApi } from './messages.js';

/**
 * Holds what is written to a stream to the units and frames that the stream has had. Those never change, so the
 * optimizer is asked only about declarations that this function meets for the first time.
 */
export function unitsAdmission(settle: OptimizerApi['settleUnits'], topic: string): AdmitUnits {
  const settled = new StreamUnits();
  return async (declarations, source) => {
    const fresh = settled.findNew(declarations, source);
    if (fresh.length === 0) return;
    const held = await settle({ topic, declarations: fresh });
    settled.add(held, source, "the stream's earlier items");
    // The optimizer has left out whatever disagrees, which is refused here.
    settled.findNew(fresh, source);
  };
}
