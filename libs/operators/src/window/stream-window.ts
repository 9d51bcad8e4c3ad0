import type { RowSelection } from '../core/operator.js';
import { WindowOperator } from './window-operator.js';

/** A window over the whole stream. It has exactly one result, or one for each key, when the stream ends. */
export class StreamWindow extends WindowOperator {
  push({ batch, rows }: RowSelection): RowSelection {
    this.scope.batch = batch;
    for (const row of rows) {
      this.scope.row = row;
      const group = this.groupOfRow();
      if (group) this.addRow(group, 0, 0);
    }
    return this.output.take();
  }

  end(): RowSelection {
    if (!this.hasKeys) this.groupOfRow();
    for (const group of [...this.groups.all()].sort((a, b) => (a.keyText < b.keyText ? -1 : 1))) this.emit(group);
    return this.output.take();
  }
}
