/** What plugin authors import, as `starglobe/sdk`. It has no imports, since it is bundled into every plugin. */

/** What a plugin's `starglobe.sdk` range is checked against. */
export const SDK_VERSION = '1.0.0';

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };

interface Types {
  number: number;
  integer: number;
  /** A whole number of up to 64 bits, such as an id. */
  long: bigint;
  string: string;
  boolean: boolean;
  /** A whole item or element, as NDJSON shows it. Whole numbers beyond 2^53 are strings. */
  item: Json;
}

interface Described<Type extends keyof Types> {
  readonly type: Type;
  readonly description: string;
  readonly unit?: string;
  /** The value is an array of values of this type. */
  readonly list?: boolean;
}

/** A value that is read from each item. */
export interface Input extends Described<keyof Types> {
  /** Without this, an item that lacks the value, or a member of the list, doesn't reach the plugin. */
  readonly optional?: boolean;
}

/** A value that the plugin gives. `undefined` and NaN are missing. */
export interface Output extends Described<Exclude<keyof Types, 'item'>> {
  readonly optional?: boolean;
}

/** A constant, checked before anything runs. One without a default must be given. */
export interface Parameter extends Described<Exclude<keyof Types, 'item' | 'long'>> {
  readonly default?: number | string | boolean | readonly (number | string | boolean)[];
  readonly min?: number;
  readonly max?: number;
}

type Fields<Field> = Readonly<Record<string, Field>>;
type AnyFields = Fields<Described<keyof Types>>;
type None = Record<never, never>;
type ValueOf<Field extends Described<keyof Types>> = Field extends { list: true }
  ? (Types[Field['type']] | (Field extends { optional: true } ? undefined : never))[]
  : Types[Field['type']];

/** The plain values of declared fields. */
export type Values<Declared extends AnyFields> = {
  -readonly [Name in keyof Declared as Declared[Name] extends { optional: true } ? never : Name]: ValueOf<
    Declared[Name]
  >;
} & {
  -readonly [Name in keyof Declared as Declared[Name] extends { optional: true } ? Name : never]?: ValueOf<
    Declared[Name]
  >;
};

/** An array for each input, all equally long, in the order in which the items came. */
export type Columns<Declared extends AnyFields> = {
  -readonly [Name in keyof Declared]: Types[Declared[Name]['type']][];
};

// These are types rather than interfaces, so that a plugin's own declaration files can spell them out.
type Declaration<Inputs, Parameters, Outputs> = {
  readonly description: string;
  readonly inputs: Inputs;
  readonly parameters?: Parameters;
  readonly outputs: Outputs;
  /** Other names that plans can call it by, such as a Java class's. */
  readonly aliases?: readonly string[];
  /** Equal inputs and parameters always give equal outputs, and it keeps nothing from one item to the next. */
  readonly pure?: boolean;
};

type Computation<Given, Parameters, Result> = {
  /** Computes the outputs. It returns `undefined` for a missing result. */
  readonly call: (inputs: Given, parameters: Parameters) => Result | undefined;
  /** Cuts one heavy call into calls that can run side by side. What a part leaves out stays as it is. */
  readonly split?: (
    inputs: Given,
    parameters: Parameters,
  ) => { inputs?: Partial<Given>; parameters?: Partial<Parameters> }[];
  /** Gets the parts' results in the order of the parts, without the missing ones. */
  readonly merge?: (results: Result[], parameters: Parameters) => Result | undefined;
};

export type FunctionDefinition<
  Inputs extends Fields<Input>,
  Parameters extends Fields<Parameter>,
  Outputs extends Fields<Output>,
> = Declaration<Inputs, Parameters, Outputs> &
  NoInfer<Computation<Values<Inputs>, Values<Parameters>, Values<Outputs>>>;

export type AggregateDefinition<
  Inputs extends Fields<Omit<Input, 'list' | 'optional'>>,
  Parameters extends Fields<Parameter>,
  Outputs extends Fields<Output>,
> = Declaration<Inputs, Parameters, Outputs> &
  NoInfer<Computation<Columns<Inputs>, Values<Parameters>, Values<Outputs>>>;

/**
 * What an operator remembers when it moves to another peer; its own variables are lost then. Values are objects, arrays,
 * strings, numbers, bigints, booleans and null. One that `get` returns may be changed in place while handling that item.
 */
export interface State {
  get<Value>(key: string): Value | undefined;
  set(key: string, value: unknown): void;
  delete(key: string): void;
  /** Lists the keys, sorted. */
  keys(): string[];
}

export interface Writer<Result> {
  /** Writes a new item, made of these outputs. */
  write(outputs: Result): void;
  /** Writes the item that `next` was called for, with these outputs added to it. */
  forward(outputs?: Result): void;
}

export interface Context<Parameters, Result> {
  readonly parameters: Parameters;
  readonly writer: Writer<Result>;
  readonly state: State;
  /** Has `timer` called once the clock reaches `time`, or the streams end. The same time and key make one timer. */
  readonly setTimer: (time: number, key?: string) => void;
}

type Arrival<Streams extends Fields<Fields<Input>>> = {
  [Name in keyof Streams]: [inputs: Values<Streams[Name]>, stream: Name];
}[keyof Streams];

/** The functions that an operator runs on its items, timers and end. None of them may be async. */
export interface Handlers<Streams extends Fields<Fields<Input>>> {
  readonly next: (...arrival: Arrival<Streams>) => void;
  /** Timers fire by their time and then their key, before the item that moves the clock there. */
  readonly timer?: (time: number, key: string) => void;
  /** Runs when all streams have ended, and all timers have fired. */
  readonly close?: () => void;
}

export interface OperatorDefinition<
  Streams extends Fields<Fields<Input>>,
  Parameters extends Fields<Parameter>,
  Outputs extends Fields<Output>,
> extends Declaration<Streams, Parameters, Outputs> {
  /** A number that every stream has among its inputs. The clock is the latest that all open streams have reached. */
  readonly clock?: NoInfer<keyof Streams[keyof Streams] & string>;
  /** Runs at the start, and again wherever the operator resumes. It writes nothing. */
  readonly open: NoInfer<(context: Context<Values<Parameters>, Values<Outputs>>) => Handlers<Streams>>;
}

/** A function, which queries call as `ext:name(...)`. */
export function defineFunction<
  const Inputs extends Fields<Input>,
  const Outputs extends Fields<Output>,
  const Parameters extends Fields<Parameter> = None,
>(definition: FunctionDefinition<Inputs, Parameters, Outputs>): typeof definition & { readonly kind: 'function' } {
  return { ...definition, kind: 'function' };
}

/** A function of all the values in a window. */
export function defineAggregate<
  const Inputs extends Fields<Omit<Input, 'list' | 'optional'>>,
  const Outputs extends Fields<Output>,
  const Parameters extends Fields<Parameter> = None,
>(definition: AggregateDefinition<Inputs, Parameters, Outputs>): typeof definition & { readonly kind: 'aggregate' } {
  return { ...definition, kind: 'aggregate' };
}

/** A stream operator. Its `inputs` are grouped by the streams that it reads. */
export function defineOperator<
  const Streams extends Fields<Fields<Input>>,
  const Outputs extends Fields<Output>,
  const Parameters extends Fields<Parameter> = None,
>(definition: OperatorDefinition<Streams, Parameters, Outputs>): typeof definition & { readonly kind: 'operator' } {
  return { ...definition, kind: 'operator' };
}
