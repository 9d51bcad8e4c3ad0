import { ConstantSet, decodeConstants } from '#functions';

export type TemplateConstant = string | number | bigint;

/** One query's constants, which fill the parameters of its template. */
export class Constants {
  #sets: ConstantSet[] | undefined;

  constructor(readonly values: readonly TemplateConstant[]) {}

  /** The members of a long `IN` list, decoded from the constant at this index. */
  setAt(index: number): ConstantSet {
    this.#sets ??= [];
    return (this.#sets[index] ??= new ConstantSet(decodeConstants(String(this.values[index]))));
  }
}

export const NO_CONSTANTS = new Constants([]);
