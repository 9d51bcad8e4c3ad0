/** A line of the table. */
export interface Row {
  readonly work: string;
  readonly figure: string;
  /** The target, which is absent for a figure that is only reported. */
  readonly target?: { readonly claim: string; readonly isMet: boolean };
}

/** Measures in a scratch folder of its own. Throws if the two sides' results differ. */
export type Suite = (folder: string) => Promise<Row[]>;

/** The target of being at least so many times as fast. */
export function atLeast(times: number, measured: number): Row['target'] {
  return { claim: `${times} times`, isMet: measured >= times };
}

/** Labels rows with the kind of hub on which they were measured. */
export function labelled(label: string, rows: readonly Row[]): Row[] {
  return rows.map((row) => ({ ...row, work: `${label}, ${row.work}` }));
}
