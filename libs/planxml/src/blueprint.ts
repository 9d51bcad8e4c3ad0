import { InputError } from '#formats';

/** What messages call a plan that the hub has been sent. */
export const PLAN_SOURCE = 'the plan';

interface Placed {
  readonly line: number;
}

/** A reference to a plugin: NAME, NAME@VERSION, or the address of a package. */
export interface Codebase extends Placed {
  readonly text: string;
  /** The function that a query takes from the plugin. */
  readonly name?: string;
}

export interface Dtd extends Placed {
  readonly text: string;
}

/** The name of a variable or parameter, with the index of one member if it is a list. */
export interface FieldName extends Placed {
  readonly name: string;
  readonly member?: number;
}

export interface Mapping extends FieldName {
  readonly select: string;
  readonly type?: string;
  /** Which of several matches an input takes, or where in its parent an output goes. */
  readonly position?: 'FIRST' | 'LAST';
}

export interface Dependency extends Placed {
  /** The id as the plan writes it. */
  readonly id: string;
  readonly stream: string;
  readonly dtd?: Dtd;
}

export type Action =
  | { readonly kind: 'built-in' }
  | { readonly kind: 'hop'; readonly name: string; readonly step: number }
  | { readonly kind: 'query'; readonly text: string; readonly textLine: number }
  | {
      readonly kind: 'external';
      readonly name: string;
      /** The mappings of the inputs, for each dependency. */
      readonly inputs: readonly (readonly Mapping[])[];
      readonly outputs: readonly Mapping[];
      readonly parameters: readonly (FieldName & { readonly value: string })[];
      readonly enriches?: number;
    };

/** One operator, which becomes a subscription whose results are the stream `output`. */
export interface PlanStep extends Placed {
  readonly id: string;
  readonly peer: string;
  readonly output: string;
  readonly dependencies: readonly Dependency[];
  readonly codebases: readonly Codebase[];
  readonly action: Action;
}

/** A plan whose references within itself have been checked. */
export interface Blueprint {
  readonly id: string;
  /** The operators, each after those that it depends on. */
  readonly steps: readonly PlanStep[];
  readonly deletions: readonly (Placed & { readonly id: string; readonly peer: string })[];
  /** The streams that the outermost plan ends in. */
  readonly outputs: readonly string[];
}

export function failAt({ line }: Placed, reason: string): never {
  throw new InputError(reason, { source: PLAN_SOURCE, line });
}
