/** The times of a batch's rows, which all windows over that time share. */
export class BatchTimes {
  /** For each row, the latest time up to it. */
  readonly latest: Float64Array;
  /** The largest of the times, whatever its sign. */
  readonly extent: number = 0;
  /** No time is missing, or earlier than the one before. */
  readonly isInOrder: boolean = true;

  /** NaN stands for a missing time. */
  constructor(readonly times: Float64Array) {
    this.latest = new Float64Array(times.length);
    for (let row = 0, latest = -Infinity; row < times.length; row++) {
      const time = times[row];
      if (time >= latest) latest = time;
      else this.isInOrder = false;
      if (Math.abs(time) > this.extent) this.extent = Math.abs(time);
      this.latest[row] = latest;
    }
  }

  /** The first place after `from` in a selection whose row has this time or a later one. Only for times in order. */
  placeOf(time: number, rows: Int32Array, from: number): number {
    let low = from + 1;
    let high = rows.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.times[rows[middle]] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
