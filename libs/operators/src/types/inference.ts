import { digitsOfDecimal, isBeyond64Bits, isNumberType } from '#batch';
import { isEmpty, type Expr, type ExprOf, type Predicate, type PluginSlot, type PathStep } from '#plan';
import { isRenaming } from '../expressions/construction.js';
import { TYPES_OF_SLOTS } from '../expressions/plugins/outputs.js';
import { aggregatedValue, typeOfArithmetic, typeOfCall, typeOfValue } from './function-types.js';
import {
  alternatives,
  merged,
  probed,
  succession,
  typeOfConstants,
  typeOfNode,
  UNDECLARED_TEXT,
  type TypeInfo,
} from './type-info.js';
import { TreeWalker } from './tree-walker.js';

/** The type of what an expression may yield: a TypeInfo for each name of nodes, and one for values. */
interface SequenceType {
  readonly infos: readonly TypeInfo[];
  /** The query or the schema allows several members, whether or not they share a name. */
  readonly isList: boolean;
}

function single(info: TypeInfo): SequenceType {
  return { infos: [{ ...info, isList: false }], isList: false };
}

function withListing({ infos }: SequenceType, isList: boolean): SequenceType {
  return { infos: infos.map((info) => ({ ...info, isList })), isList };
}

function asValue({ infos }: SequenceType): TypeInfo {
  const { type, declaration, constants, originals } = merged(infos);
  return { type: typeOfValue(type), declaration, constants, originals };
}

function asValues(sequence: SequenceType): SequenceType {
  return withListing(single(asValue(sequence)), sequence.isList);
}

function isOne(expr: Expr | undefined): boolean {
  return expr?.kind === 'literal' && expr.value === 1;
}

/** The type of a decimal that is an element's whole content. Such a decimal is copied, with all its digits. */
function renamedDecimal(content: readonly Expr[], text: SequenceType | undefined): string | undefined {
  if (content.length !== 1 || !isRenaming(content[0])) return undefined;
  const types = new Set(text?.infos.flatMap(({ originals = [] }) => originals.map(({ shape }) => typeOfNode(shape))));
  const [type] = types;
  return types.size === 1 && digitsOfDecimal(type) ? type : undefined;
}

function outputOf(slot: PluginSlot): TypeInfo {
  return { type: TYPES_OF_SLOTS[slot.type], declaration: { unit: slot.unit }, isList: slot.list === true };
}

/** Works out the types and shapes of what expressions yield for the items of one shape. */
export class Inference {
  readonly #walker = new TreeWalker();
  readonly #variables = new Map<number, SequenceType>();

  constructor(
    private readonly item: TypeInfo,
    private readonly catalogRows: (label: string) => TypeInfo,
  ) {}

  infosOf(expr: Expr): readonly TypeInfo[] {
    return this.#infer(expr).infos;
  }

  /** One type for all the values of an expression. */
  valueOf(expr: Expr): TypeInfo {
    return asValue({ infos: this.infosOf(expr).map(probed), isList: false });
  }

  #infer(expr: Expr): SequenceType {
    switch (expr.kind) {
      case 'literal': {
        const { value } = expr;
        return single(
          typeof value === 'number' ? { type: typeOfConstants([value]), constants: [value] } : { type: typeof value },
        );
      }
      case 'long':
        return single({ type: isBeyond64Bits(BigInt(expr.digits)) ? 'float64' : 'int64' });
      case 'parameter':
        return single({});
      case 'position':
      case 'last':
        return single({ type: 'int64' });
      case 'compare':
      case 'item-named':
      case 'and':
      case 'or':
      case 'some':
        return single({ type: 'boolean' });
      case 'item':
        return single(this.item);
      case 'variable':
        return this.#variables.get(expr.variable) ?? single({});
      case 'catalog':
        return withListing(single(this.catalogRows(expr.label)), true);
      case 'path':
        return expr.steps.reduce((from, step) => this.#step(from, step), this.#infer(expr.input));
      case 'select':
        return this.#selected(this.#infer(expr.input), [expr.predicate]);
      case 'sort':
        return this.#infer(expr.input);
      case 'sequence':
        return {
          infos: succession(expr.operands.flatMap((operand) => this.infosOf(operand))),
          isList: !isEmpty(expr),
        };
      case 'if': {
        const branches = [this.#infer(expr.then), this.#infer(expr.otherwise)];
        const infos = alternatives(branches.flatMap((branch) => branch.infos.map(probed)));
        return { infos, isList: branches.some(({ isList }) => isList) };
      }
      case 'for': {
        const input = this.#infer(expr.input);
        this.#variables.set(expr.variable, withListing(input, false));
        const body = this.#infer(expr.body);
        return input.isList ? withListing(body, true) : body;
      }
      case 'arithmetic': {
        const operands = [expr.left, expr.right].map((operand) => asValue(this.#infer(operand)));
        return single({ type: typeOfArithmetic(expr.operator, operands) });
      }
      case 'aggregate':
        return single(aggregatedValue(expr.name, this.valueOf(expr.input)));
      case 'call':
        return this.#call(expr);
      case 'plugin':
        return this.#pluginCall(expr);
      case 'element':
      case 'attribute':
        return single(this.#constructed(expr));
      case 'column': {
        const { infos, isList } = this.#infer(expr.value);
        const name = { kind: 'element', name: expr.name } as const;
        return { infos: [{ ...merged(infos), name, isList, isColumn: true }], isList };
      }
    }
  }

  #step(from: SequenceType, step: PathStep): SequenceType {
    const found = alternatives(from.infos.flatMap((info) => this.#walker.follow(info, step)));
    // Where no schema says what an empty array's members would have, a path through it is still a list.
    const unknown = step.name === undefined ? [] : [{ name: { kind: step.node, name: step.name } }];
    const own = { infos: found.length > 0 ? found : unknown, isList: found.some(({ isList }) => isList) };
    const selected = this.#selected(own, step.predicates);
    return from.isList ? withListing(selected, true) : selected;
  }

  #selected(candidates: SequenceType, predicates: readonly Predicate[]): SequenceType {
    const picksOne = candidates.isList && predicates.some((predicate) => this.#isPosition(predicate));
    return picksOne ? withListing(candidates, false) : candidates;
  }

  #isPosition({ test, variable }: Predicate): boolean {
    if (test.kind === 'compare' && test.operator === '=')
      return [test.left, test.right].some((side) => side.kind === 'position' && side.variable === variable);
    return this.infosOf(test).some(({ name, type }) => name === undefined && isNumberType(type));
  }

  #call(call: ExprOf<'call'>): SequenceType {
    const { name, operands } = call;
    const first = (): SequenceType => this.#infer(operands[0]);
    switch (name) {
      case 'head':
        return withListing(first(), false);
      case 'subsequence':
        return isOne(operands.at(2)) ? withListing(first(), false) : first();
      case 'tail':
      case 'reverse':
      case 'sql:or-null':
      case 'sql:or-null-row':
        return first();
      case 'data':
      case 'distinct-values':
        return asValues(first());
      case 'sql:typed': {
        const { infos, isList } = first();
        const retyped = infos.map((info) => (info.type === UNDECLARED_TEXT ? { ...info, type: undefined } : info));
        return asValues({ infos: retyped, isList });
      }
      default:
        return withListing(single({ type: typeOfCall(call, () => asValue(first())) }), name === 'tokenize');
    }
  }

  #pluginCall({ use: { signature } }: ExprOf<'plugin'>): SequenceType {
    const { name, outputs } = signature;
    if (outputs.length === 1) return withListing(single(outputOf(outputs[0])), outputs[0].list === true);
    const content = outputs.map((slot): TypeInfo => ({
      ...outputOf(slot),
      name: { kind: 'element', name: slot.name },
    }));
    return single({ name: { kind: 'element', name }, content });
  }

  #constructed({ kind, name, content }: ExprOf<'element' | 'attribute'>): TypeInfo {
    const isText = (info: TypeInfo): boolean => kind === 'attribute' || !info.name || info.name.kind === 'text';
    const parts = content.map((part) => this.#infer(part));
    const children = succession(parts.flatMap(({ infos }) => infos.filter((info) => !isText(info))));
    const texts = parts.flatMap(({ infos, isList }) => {
      const own = infos.filter(isText);
      return own.length > 0
        ? [{ infos: own, isList: kind === 'attribute' ? isList : own.some((info) => info.isList) }]
        : [];
    });
    const joinsList = texts.some(({ isList }) => isList);
    const { type, declaration, constants }: TypeInfo =
      joinsList || texts.length > 1 ? { type: 'string' } : texts.length === 1 ? asValue(texts[0]) : {};
    const decimal = kind === 'element' && !joinsList ? renamedDecimal(content, texts.at(0)) : undefined;
    return { name: { ...name, kind }, type: decimal ?? type, declaration, constants, content: children, joinsList };
  }
}
