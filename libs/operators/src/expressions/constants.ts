import { ConstantSet, decodeConstants } from '#functions';

export type TemplateConstant = string | number | bigint;

/** One query's row in the table of a template: the constants that fill the template's parameters. */
export class Constants {
  #sets: ConstantSet[] | undefined;

  constructor(readonly values: readonly TemplateConstant[]) {}

  /** The members of a long `IN` list, whose constant is their encoded text. */
  setAt(index: number): ConstantSet {
    this.#sets ??= [];
    return (this.#sets[index] ??= new ConstantSet(decodeConstants(String(this.values[index]))));
  }
}

export const NO_CONSTANTS = new Constants([]);
