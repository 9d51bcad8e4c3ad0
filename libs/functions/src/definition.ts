import type { Atomic, Item, Numeric } from '#batch';
import type { Region } from '#sky';

/**
 * How an argument reaches the function. If a `number` or `numeric` argument is missing, so is the result, and the
 * function isn't called. A missing `string` is "". `values` leaves out missing ones.
 */
interface Arguments {
  number: number;
  numeric: Numeric;
  string: string;
  boolean: boolean;
  value: Atomic | undefined;
  values: Atomic[];
  items: readonly Item[];
  /** The query gives the region's name. */
  region: Region;
  /** The function gets a ConstantSet. The query gives its members as the JSON of `encodeConstants`. */
  constants: { includesAny(values: readonly Atomic[]): boolean | undefined };
}

export type ParameterType = keyof Arguments;

/** An argument in degrees: a coordinate in one of these frames, or any other angle, such as a radius. */
export type AngleRole = (typeof ANGLE_ROLES)[number];
export const ANGLE_ROLES = ['ICRS', 'galactic', 'ecliptic', 'angle'] as const;

interface Signature<Parameters> {
  readonly parameters: Parameters;
  /** Each parameter's role. A field given for it is converted from its unit, or refused if its frame differs. */
  readonly angles?: readonly (AngleRole | undefined)[];
  /** How many of the last parameters may be left out. */
  readonly optional?: number;
  /** The last parameter may be repeated. */
  readonly variadic?: boolean;
  /** Without arguments, the function applies to the context item. */
  readonly usesContext?: boolean;
  readonly returns: 'number' | 'string' | 'boolean' | 'any';
  /** Throws a ValueError for arguments that can never work. It gets the text of each literal argument. */
  readonly check?: (literals: readonly (string | undefined)[]) => void;
}

type ValuesOf<Parameters extends readonly ParameterType[]> = {
  -readonly [Index in keyof Parameters]: Arguments[Parameters[Index]];
};

/** NaN and undefined are both the missing result. */
type Result = Item | undefined | readonly Item[];

/** Counts the effort that a call can't know beforehand, and throws if that is too much. */
export interface Meter {
  spendOnText(characters: number): void;
}

export interface BuiltinFunction extends Signature<readonly ParameterType[]> {
  /**
   * The implementation. Its `this` is a Meter unless it returns a number, since such a call may be worked out when the
   * query is compiled.
   */
  readonly call: (...values: unknown[]) => Result;
  /** The most characters that a call goes through, if that can be far more than its arguments have. */
  readonly effort?: (...values: unknown[]) => number;
}

/** Thrown for an argument that a function can't work with. The result is missing, and the item is reported. */
export class ValueError extends Error {}

/** Thrown for a value that its file leaves in doubt. Any result might be wrong, so the query fails. */
export class DoubtfulValue extends ValueError {}

/** Ties the types of `call`'s arguments to the declared parameters. */
export function define<const Parameters extends readonly ParameterType[]>(
  signature: Signature<Parameters>,
  call: (this: Meter, ...values: ValuesOf<Parameters>) => Result,
  effort?: (...values: ValuesOf<Parameters>) => number,
): BuiltinFunction {
  return { ...signature, call: call as BuiltinFunction['call'], effort: effort as BuiltinFunction['effort'] };
}
