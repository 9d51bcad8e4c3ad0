/** A range of numbers with both ends inside. It is empty if `low` is above `high`. */
export type Interval = readonly [low: number, high: number];
