/** A line of the table. */
export interface Row {
  readonly work: string;
  readonly figure: string;
  /** Absent for a figure that is only reported. */
  readonly target?: { readonly claim: string; readonly isMet: boolean };
}

/** Measures in a scratch folder of its own. Throws if the two sides' results differ. */
export type Suite = (folder: string) => Promise<Row[]>;
