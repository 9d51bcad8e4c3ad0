import type { Selection } from '../operator.js';
import { WindowOperator } from './window-operator.js';

/** Aggregates everything, and has exactly one result, when the stream ends. */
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
    const lane = this.laneOfRow();
    if (lane) this.emit(lane);
    return this.output.take();
  }
}
