import {
  containsExpr,
  dependsOn,
  findExpr,
  identityOf,
  isSameValue,
  mapOperands,
  partsOf,
  QueryError,
  usesIn,
  windowFields,
  type Expr,
  type ExprOf,
  type WindowAggregate,
  type WindowSpec,
} from '#plan';
import { numberIn, windowValue } from '../expressions/build.js';
import { faultOfOverlap } from '../limits.js';
import { isWindow } from './calls.js';
import { meaningsOf, type Select, type SqlTerm, type TermOf } from './syntax.js';
import type { Translator } from './translator.js';

const WINDOW_COLUMNS = new Map([
  ['window_start', windowFields.start],
  ['window_end', windowFields.end],
  ['window_revision', windowFields.revision],
]);

/** Reads TUMBLE(TIME, SIZE) or HOP(TIME, STEP, SIZE). A count window has ROWS for its TIME. */
function windowOf({ name, operands, at }: TermOf<'call'>, translator: Translator): WindowSpec {
  const [over, ...extents] = operands.map(({ value }) => value);
  if (extents.length !== (name.toLowerCase() === 'hop' ? 2 : 1))
    throw new QueryError(
      'A window is TUMBLE(time, size) or HOP(time, step, size), with ROWS for the time to count items.',
      at,
    );
  const word = over.kind === 'name' && over.names.length === 1 ? over.names[0] : undefined;
  const isCount = word?.isQuoted === false && word.text.toUpperCase() === 'ROWS';
  const [step, size = step] = extents.map((term) => {
    const value = numberIn(translator.value(term));
    if (typeof value === 'number' && value > 0 && (!isCount || Number.isSafeInteger(value))) return value;
    throw new QueryError(`A window's size and step must be ${isCount ? 'whole ' : ''}numbers above 0.`, term.at);
  });
  const fault = faultOfOverlap(size, step);
  if (fault) throw new QueryError(fault, at);
  if (isCount) return { over: 'count', size, step };
  const time = translator.value(over);
  if (usesIn(time).length > 0)
    throw new QueryError("A window's time can't come from a plugin's function. Work it out in a view.", over.at);
  return { over: 'time', size, step, time, lateness: 0 };
}

/** A SELECT's GROUP BY, and the aggregates that its terms turn out to have. */
export class Grouping {
  readonly window: WindowSpec;
  readonly keys: readonly Expr[];
  readonly aggregates: WindowAggregate[] = [];
  /** Translates the SELECT list to expressions over `variable`, which is the window's row, and the tables' rows. */
  readonly translator: Translator;
  readonly variable: number;
  readonly #indexes = new Map<string, number>();

  constructor(
    private readonly select: Select,
    private readonly ofRows: Translator,
  ) {
    const windows = select.groups.filter((term): term is TermOf<'call'> => term.kind === 'call' && isWindow(term));
    if (windows.length > 1) throw new QueryError('A SELECT has one window.', windows[1].at);
    this.window = windows.length > 0 ? windowOf(windows[0], ofRows) : { over: 'stream' };
    this.keys = select.groups.filter((term) => term !== windows.at(0)).map((term) => this.#keyOf(term));
    this.variable = ofRows.context.newVariable();
    this.translator = this.#translatorFor(() => undefined);
  }

  /** Whether the SELECT groups its rows at all. This is known only after the SELECT list has been translated. */
  get isUsed(): boolean {
    return this.select.groups.length + this.aggregates.length > 0 || this.select.having !== undefined;
  }

  /** Translates HAVING, which may use the SELECT list's aliases. */
  having(): Expr | undefined {
    const aliased = (term: TermOf<'name'>): Expr | undefined => {
      const own = this.#aliased(term);
      return own && this.translator.value(own);
    };
    return this.select.having && this.#translatorFor(aliased).test(this.select.having);
  }

  /** Replaces the keys in an expression by fields of the window's row, and refuses any other use of a table's row. */
  overKeys(expr: Expr): Expr {
    const replace = (part: Expr): Expr => {
      const keys = this.keys.filter((key) => partsOf(key) === partsOf(part) && isSameValue(key, part));
      const key = keys.find((own) => identityOf(own) === identityOf(part)) ?? keys.at(0);
      return key ? this.#field(windowFields.key(this.keys.indexOf(key))) : mapOperands(part, replace);
    };
    const grouped = replace(expr);
    const isLoose = (part: Expr): boolean =>
      this.ofRows.context.names.bindings.some(({ variable }) => dependsOn(part, variable));
    if (!isLoose(grouped)) return grouped;
    const path = findExpr(grouped, (part): part is ExprOf<'path'> => part.kind === 'path' && isLoose(part));
    const { name, at = this.select.at } = path?.steps.at(-1) ?? {};
    throw new QueryError(`${name ? `"${name}"` : '*'} must be in GROUP BY, or inside an aggregate.`, at);
  }

  #translatorFor(otherwise: (term: TermOf<'name'>) => Expr | undefined): Translator {
    const named = (term: TermOf<'name'>): Expr | undefined => {
      const mayNameField = term.names.length === 1 && this.window.over !== 'stream';
      const field = mayNameField && WINDOW_COLUMNS.get(term.names[0].text.toLowerCase());
      return field ? this.#field(field) : otherwise(term);
    };
    return this.ofRows.with({ groups: { aggregate: (aggregate) => this.#add(aggregate), named } });
  }

  #aliased({ names }: TermOf<'name'>): SqlTerm | undefined {
    return names.length === 1
      ? meaningsOf(names[0], this.select.selected, ({ alias }) => alias?.text).at(0)?.term
      : undefined;
  }

  /** Translates a key. A number is a position in the SELECT list. An alias counts unless a column has that name too. */
  #keyOf(term: SqlTerm): Expr {
    const place = term.kind === 'constant' ? numberIn(term.value) : undefined;
    if (place !== undefined) {
      const selected = this.select.selected[Number(place) - 1] as Select['selected'][number] | undefined;
      if (!selected) throw new QueryError(`The SELECT list has no column ${place}.`, term.at);
      return this.ofRows.value(selected.term);
    }
    const aliased = term.kind === 'name' ? this.#aliased(term) : undefined;
    if (term.kind !== 'name' || !aliased) return this.ofRows.value(term);
    const value = this.ofRows.value(aliased);
    const [name] = term.names;
    const columns = this.ofRows.context.names.bindings.flatMap(({ children }) => children);
    const isRead = (part: Expr): boolean =>
      part.kind === 'path' && meaningsOf(name, part.steps.slice(0, 1), (step) => step.name).length > 0;
    const isColumn = meaningsOf(name, columns, (column) => column.name).length > 0 || containsExpr(value, isRead);
    return isColumn ? this.ofRows.value(term) : value;
  }

  #add(aggregate: WindowAggregate): Expr {
    const key = `${aggregate.name} ${JSON.stringify(aggregate.columns)} ${identityOf(aggregate.input)}`;
    if (!this.#indexes.has(key)) this.#indexes.set(key, this.aggregates.push(aggregate) - 1);
    return this.#field(windowFields.aggregate(this.#indexes.get(key) as number));
  }

  #field(name: string): Expr {
    return windowValue(name, { kind: 'variable', variable: this.variable });
  }
}
