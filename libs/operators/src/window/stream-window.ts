import type { Selection } from '../operator.js';
import { WindowOperator } from './window-operator.js';

/** Aggregates everything, and has exactly one result, or one for each key, when the stream ends. */
export class StreamWindow extends WindowOperator {
  push({ batch, rows }: Selection): Selection {
    this.scope.batch = batch;
    for (const row of rows) {
      this.scope.row = row;
      const lane = this.laneOfRow();
      if (lane) this.addRow(lane, 0, 0);
    }
    return this.output.take();
  }

  end(): Selection {
    if (!this.hasKeys) this.laneOfRow();
    for (const lane of [...this.lanes.all()].sort((a, b) => (a.keyText < b.keyText ? -1 : 1))) this.emit(lane);
    return this.output.take();
  }
}
