import type { ParameterValue, Signature, PluginSlot } from '#plan';

/** A tape holds the values that go into or out of a plugin. Numbers stay binary, as QuickJS is slow to parse them. */
export interface Tape {
  readonly numbers: Float64Array;
  /** A JSON array of all other values. */
  readonly others: string;
}

/** On a tape, an outcome is one of these codes, then the row's number, and then the outcome's values. */
export const OUTCOME = { write: 0, forward: 1, forwardBare: 2, threw: 3, threwBetweenItems: 4 } as const;

/** An entry of an operator's state: a key, and its value as JSON. Null removes the entry. */
export type StateEntry = readonly [key: string, json: string | null];

interface Work {
  readonly signature: Signature;
  readonly parameters: readonly ParameterValue[];
  /** The number of rows on the tape. */
  readonly count: number;
}

export interface OperatorOrder extends Work {
  readonly mode: 'push' | 'end';
  readonly stream: number;
  /** `from` names the revision of the state that the job starts from, and `to` the one that it leaves. */
  readonly from: string;
  readonly to: string;
  /** The whole state is sent to a worker that doesn't hold the revision `from`. */
  readonly state?: readonly StateEntry[];
}

/** `map` makes a call for each row, `split` cuts one row into parts, and `merge` joins the parts' outputs. */
export interface CallOrder extends Work {
  readonly mode: 'map' | 'split' | 'merge';
}

export type JobOrder = { readonly mode: 'describe' } | CallOrder | OperatorOrder;

/** What a job reports besides its tape. All of it is checked, since a plugin can change the runtime around it. */
export interface JobReport {
  readonly log?: readonly string[];
  /** A stack trace for each outcome that is a throw. */
  readonly traces?: readonly string[];
  /** Why the plugin can't go on. */
  readonly failure?: string;
  readonly needsState?: boolean;
  readonly changes?: readonly StateEntry[];
  readonly declarations?: unknown;
}

export interface WorkerSetup {
  readonly code: string;
  readonly sourceMap?: string;
  readonly isTrusted: boolean;
  readonly megabytes: number;
}

export interface PluginJob {
  /** A plugin could keep one owner's items in a variable and hand them to another, so owners never share a worker. */
  readonly owner?: string;
  readonly order: JobOrder;
  readonly tape: Tape;
}

export interface JobReply {
  readonly report: JobReport;
  readonly tape: Tape;
  /** How long the plugin worked. */
  readonly ms: number;
}

export const NO_TAPE: Tape = { numbers: new Float64Array(), others: '[]' };

export function failedReply(failure: string): JobReply {
  return { report: { failure }, tape: NO_TAPE, ms: 0 };
}

/** The failure of a plugin whose memory is full. */
export const OUT_OF_MEMORY = 'out of memory';

export const NO_PROMISES = "it uses async or promises, but a plugin's code must finish before it returns";

export function isNumeric({ type }: PluginSlot): boolean {
  return type === 'number' || type === 'integer';
}

/** Lists the inputs that `call` takes. An aggregate gets each input as a list. */
export function inputSlots({ kind, streams }: Signature, stream = 0): readonly PluginSlot[] {
  const { inputs } = streams[stream];
  return kind === 'aggregate' ? inputs.map((slot) => ({ ...slot, list: true })) : inputs;
}
