import { passesTest, spellingsOf, writtenName, type Field } from '#batch';
import { suggest } from '#common';
import {
  expressionsOf,
  expressionsOfMember,
  inputsOf,
  isEmpty,
  operandsOf,
  PICKING_FUNCTIONS,
  repeatedName,
  scanOf,
  VALUE_ELEMENT,
  type Apply,
  type Construct,
  type Expr,
  type Hop,
  type Join,
  type LogicalPlan,
  type QueryLocation,
  type Predicate,
  type PathStep,
} from '#plan';
import { isHopped } from '../stages/hop.js';
import { namesXmlItem } from '../core/leading-steps.js';
import { fieldsNamedLike } from './fields-by-name.js';
import { hintFor } from './path-hints.js';

/** Each unknown path takes a search for the nearest name, and nobody reads more than this many. */
const UNKNOWN_PATHS_MAX = 20;

/** The fields that an expression's nodes may be. Undefined if that isn't known. */
type PossibleFields = readonly Field[] | undefined;

export interface UnknownPath {
  readonly name: string;
  /** The rest of the message, which names the parent field and the nearest known name. */
  readonly detail: string;
  readonly at?: QueryLocation;
}

interface SpellingDoubt extends UnknownPath {
  /** The name's other spelling, if the query doesn't read that one by this name. */
  readonly missed?: string;
}

function isOtherSpelling(field: Field, kind: Field['kind'], name: string): boolean {
  return field.kind === kind && field.name !== name && field.name.toLowerCase() === name.toLowerCase();
}

function below(from: readonly Field[], axis: PathStep['axis']): readonly Field[] {
  if (axis === 'child' && from.length === 1) return from[0].children;
  const found = new Set(from.flatMap((field) => field.children));
  if (axis === 'descendant') for (const field of found) for (const child of field.children) found.add(child);
  return [...found];
}

/** Follows a query's paths through the fields that items can have, and notes the paths that find nothing. */
export class PathChecker {
  readonly unknown = new Map<string, UnknownPath>();
  /** Names that turn out to have several spellings. */
  readonly doubts = new Map<string, SpellingDoubt>();
  /** The reason to refuse the query, if it uses a name that a schema gives to several fields. */
  ambiguity: Pick<UnknownPath, 'detail' | 'at'> | undefined;
  readonly #variables = new Map<number, PossibleFields>();
  /** For each joined row, the fields that each of its members may be. */
  readonly #members = new Map<Field, readonly PossibleFields[]>();
  #row: PossibleFields;
  readonly #items: Set<Field>;

  /** `items` are the kinds of items that the stream named `stream` has. */
  constructor(
    private readonly items: readonly Field[],
    private readonly stream: string,
    private readonly rowOfCatalog: (label: string) => PossibleFields = () => undefined,
  ) {
    this.#items = new Set(items);
  }

  get isFaultless(): boolean {
    return this.unknown.size === 0 && this.doubts.size === 0 && !this.ambiguity;
  }

  /** Checks a stage and those before it, and returns the fields that its rows may be. */
  check(stage: LogicalPlan): PossibleFields {
    if (stage.kind === 'scan') return stage.stream === this.stream ? this.items : undefined;
    if (stage.kind === 'apply') return this.#checkApply(stage);
    if (stage.kind === 'join') return this.#checkJoin(stage);
    const row = (this.#row = this.check(stage.input));
    if (stage.kind === 'descend') return stage.steps.reduce((from, step) => this.#step(from, step), row);
    if (stage.kind === 'hop' && row) this.#checkHop(stage, row);
    if (stage.kind === 'construct') return this.#built(stage.result);
    for (const expr of expressionsOf(stage)) this.#reach(expr);
    return stage.kind === 'filter' || stage.kind === 'hop' ? row : undefined;
  }

  /** The fields of a view's results. They are known only for SQL's columns, also beside an item's own fields. */
  #built(result: Expr): PossibleFields {
    if (result.kind !== 'element' || !result.content.some(({ kind }) => kind === 'column'))
      return void this.#reach(result);
    const parts = result.content.map((part): PossibleFields => {
      const reach = this.#reach(part);
      if (part.kind === 'column') return [{ kind: 'element', name: part.name, children: [], open: true }];
      return part.kind === 'path' && part.steps.at(-1)?.node === 'attribute' ? (reach ?? []) : reach;
    });
    return parts.every((part) => part !== undefined)
      ? [{ kind: 'element', name: result.name.name, children: parts.flat() }]
      : undefined;
  }

  /** The fields that a query's results may be. */
  results({ input, result }: Construct): PossibleFields {
    this.#row = this.check(input);
    return this.#yielded(result, VALUE_ELEMENT);
  }

  /** The fields that an expression copies or builds. A bare value is an element named `holder`, or else text. */
  #yielded(expr: Expr, holder?: string): PossibleFields {
    const all = (parts: readonly Expr[], inner?: string): PossibleFields => {
      const reaches = parts.map((part) => this.#yielded(part, inner));
      return reaches.every((reach) => reach !== undefined) ? reaches.flat() : undefined;
    };
    const element = (name: string, children: PossibleFields): Field[] => [
      { kind: 'element', name, children: [...(children ?? [])], open: !children },
    ];
    const value = holder === undefined ? [] : element(holder, []);
    switch (expr.kind) {
      case 'element':
        return element(expr.name.name, all(expr.content));
      case 'attribute':
        return [{ kind: 'attribute', name: expr.name.name, children: [] }];
      case 'column':
        return element(expr.name, undefined);
      case 'sequence':
        return all(expr.operands, holder);
      case 'if':
        return all([expr.then, expr.otherwise], holder);
      case 'for':
        this.#variables.set(expr.variable, this.#reach(expr.input));
        return this.#yielded(expr.body, holder);
      case 'path': {
        const { node, name, anyCase, leading, member } = expr.steps[expr.steps.length - 1];
        if (node === 'text') return value;
        // SQL's * asks for any attributes, and a row of known columns may well have none.
        if (node === 'attribute' && name === undefined && expr.steps.length === 1 && this.#isClosed(expr.input))
          return this.#reach(expr) ?? [];
        const isNamed = name !== undefined && !anyCase && !leading && member === undefined;
        return this.#reach(expr) ?? (isNamed ? [{ kind: node, name, children: [], open: true }] : undefined);
      }
      case 'call':
        return PICKING_FUNCTIONS.includes(expr.name) ? this.#reach(expr) : value;
      case 'literal':
      case 'arithmetic':
      case 'compare':
        return value;
      default:
        return this.#reach(expr);
    }
  }

  #isClosed(expr: Expr): boolean {
    return this.#reach(expr)?.every(({ open }) => !open) ?? false;
  }

  /** Follows a path from each of the items. */
  checkPath(path: Expr): void {
    this.#row = this.items;
    this.#reach(path);
  }

  #checkJoin(join: Join): PossibleFields {
    const row: Field = { kind: 'element', name: 'row', children: [] };
    const members = inputsOf(join).map((input, member) => {
      const reach = (this.#row = this.check(input));
      for (const expr of expressionsOfMember(join, member)) this.#reach(expr);
      return reach;
    });
    this.#members.set(row, members);
    return [row];
  }

  #checkHop(hop: Hop, row: readonly Field[]): void {
    const { name } = hop;
    const { at } = scanOf(hop);
    if (row.some((field) => isHopped(field, hop))) return;
    const names = row.map((field) => field.name);
    this.unknown.set(name, { name, at, detail: ` to hop over.${suggest(name, names)}` });
  }

  /** A plugin's operator may write its outputs as items of their own, or add them to any of its input items. */
  #checkApply({ input, sides, operands, targets, use }: Apply): PossibleFields {
    const inputs = [input, ...sides].map((plan, stream) => {
      const row = (this.#row = this.check(plan));
      for (const expr of operands[stream]) this.#reach(expr);
      return row;
    });
    if (!inputs.every((row) => row !== undefined)) return undefined;
    const added = targets.map(({ path: [name, ...rest] }): Field => ({
      kind: 'element',
      name,
      children: [],
      open: rest.length > 0,
    }));
    const written: Field = { kind: 'element', name: use.signature.name, children: [] };
    const rows = [...inputs.flat(), written].map((field) => ({ ...field, children: [...field.children, ...added] }));
    for (const row of rows) this.#items.add(row);
    return rows;
  }

  #reach(expr: Expr): PossibleFields {
    switch (expr.kind) {
      case 'item':
        return this.#row;
      case 'variable':
        return this.#variables.get(expr.variable);
      case 'path':
        return expr.steps.reduce((from, step) => this.#step(from, step), this.#reach(expr.input));
      case 'select':
        return this.#select(this.#reach(expr.input), expr.predicate);
      case 'for':
      case 'some':
        this.#variables.set(expr.variable, this.#reach(expr.input));
        return this.#reach(expr.body);
      case 'sort':
        this.#variables.set(expr.variable, this.#reach(expr.input));
        this.#reach(expr.body);
        return this.#variables.get(expr.variable);
      case 'catalog':
        return this.rowOfCatalog(expr.label);
      case 'if': {
        const [, then] = operandsOf(expr).map((operand) => this.#reach(operand));
        return isEmpty(expr.otherwise) ? then : undefined;
      }
      case 'call': {
        const [first] = expr.operands.map((operand) => this.#reach(operand));
        return PICKING_FUNCTIONS.includes(expr.name) ? first : undefined;
      }
      default:
        for (const operand of operandsOf(expr)) this.#reach(operand);
        return undefined;
    }
  }

  #select(candidates: PossibleFields, { variable, test }: Predicate): PossibleFields {
    this.#variables.set(variable, candidates);
    this.#reach(test);
    return candidates;
  }

  #step(from: PossibleFields, step: PathStep): PossibleFields {
    const found = from && this.#follow(from, step);
    for (const predicate of step.predicates) this.#select(found, predicate);
    return found;
  }

  /** Notes a name that items spell in two ways, as when a table's header changes its case between two files. */
  #doubtSpelling({ kind, name, isRespelt }: Field, siblings: readonly Field[], { at }: PathStep): void {
    const other = siblings.find((field) => (isRespelt || field.isRespelt) && isOtherSpelling(field, kind, name));
    const detail = `some items have "${other?.name}" in place of "${name}", which this name doesn't read. If they are one, spell them alike or name both.`;
    if (other) this.doubts.set(name, { name, detail, at, missed: other.name });
  }

  #noteAmbiguity(candidates: readonly Field[], { name, anyCase, at }: PathStep): void {
    if (name === undefined) return;
    const fold = (text: string): string => (anyCase ? text.toLowerCase() : text);
    const numbered = (number: number): string | undefined =>
      candidates.find((field) => fold(field.name) === fold(repeatedName(name, number)))?.name;
    const first = numbered(1);
    const second = first && numbered(2);
    const detail = `The schema has several fields named "${name}". Choose "${first}" or "${second}".`;
    if (second) this.ambiguity ??= { detail, at };
  }

  #follow(from: readonly Field[], step: PathStep): PossibleFields {
    if (step.member !== undefined) return this.#members.get(from[0])?.[step.member];
    const candidates = below(from, step.axis);
    const similar = fieldsNamedLike(step.name, candidates);
    this.#noteAmbiguity(similar, step);
    const spellings = step.anyCase ? spellingsOf(step, similar) : [];
    if (spellings.length === 1) {
      const [name] = spellings;
      const other = similar.find((field) => isOtherSpelling(field, step.node, name));
      const detail = `"${name}" or "${other?.name}" was read, whichever an item had. If they differ, write the name in quotes.`;
      const reach = this.#follow(from, { ...step, name, anyCase: false });
      if (other) this.doubts.set(name, { name, detail, at: step.at });
      return reach;
    }
    const parents = step.axis === 'descendant' ? [...from, ...candidates] : from;
    if (step.node === 'text' || parents.some((field) => field.open)) return undefined;
    // A DTD knows nothing of namespaces.
    const found = similar.filter((field) =>
      passesTest(field, field.uri === undefined && step.uri !== undefined ? { ...step, uri: undefined } : step),
    );
    if (step.name !== undefined) for (const field of found) this.#doubtSpelling(field, similar, step);
    const items = step.leading ? from.filter((field) => this.#items.has(field)) : [];
    const selves = items.filter((item) =>
      item.xmlRoot === undefined
        ? step.axis === 'child' && !step.leading?.needsValue && (found.length === 0 || step.name === undefined)
        : namesXmlItem(item, step),
    );
    if (found.length + selves.length > 0) return [...selves, ...found];

    // A wildcard without a place is part of SQL's *, and needn't find anything.
    if (this.unknown.size >= UNKNOWN_PATHS_MAX || (step.name === undefined && !step.at)) return undefined;
    const name = writtenName({ kind: step.node, name: step.name ?? '*' });
    const ownNames = items.flatMap((item) => (item.xmlRoot === undefined ? [] : [item.name, item.xmlRoot]));
    const hint =
      spellings.length > 1
        ? ` It could be ${spellings.map((other) => `"${other}"`).join(' or ')}; write one, in quotes.`
        : hintFor(step, from, [...ownNames, ...candidates.filter(({ kind }) => kind !== 'text').map(writtenName)]);
    const detail = `${this.#items.has(from[0]) ? '' : ` in "${from[0].name}"`}.${hint}`;
    if (!this.unknown.has(name + detail)) this.unknown.set(name + detail, { name, detail, at: step.at });
    return undefined;
  }
}
