import type { ComparisonOperator, Expr, QueryLocation } from '#plan';

export interface Name {
  readonly text: string;
  readonly isQuoted: boolean;
  readonly at: QueryLocation;
}

export interface CallArgument {
  /** The argument's name, as in `size => 5`. */
  readonly name?: Name;
  readonly value: SqlTerm;
}

/** An expression as it is written. `depth` is how deep its translation nests. */
export type SqlTerm = { readonly at: QueryLocation; readonly depth: number } & (
  | { readonly kind: 'constant'; readonly value: Expr }
  /** A column, with the table before it or the nested fields after it. */
  | { readonly kind: 'name'; readonly names: readonly Name[] }
  /** All columns, written as `*` or `names.*`. */
  | { readonly kind: 'all'; readonly names: readonly Name[] }
  | { readonly kind: 'field'; readonly input: SqlTerm; readonly name: Name }
  | { readonly kind: 'operation'; readonly operator: SqlOperator; readonly operands: readonly SqlTerm[] }
  | {
      readonly kind: 'call';
      readonly name: string;
      readonly operands: readonly CallArgument[];
      readonly filter?: SqlTerm;
    }
  | { readonly kind: 'cast'; readonly input: SqlTerm; readonly type: TypeName }
  /** A SELECT after `EXISTS` or, if there is a `member`, after `IN`. */
  | { readonly kind: 'subquery'; readonly select: Select; readonly member?: SqlTerm }
  | { readonly kind: 'meets' | 'precedes'; readonly events: readonly [Name, Name]; readonly within?: SqlTerm }
);

/** A type as it is written, with the numbers in its brackets. */
export interface TypeName extends Name {
  readonly sizes: readonly number[];
  readonly isVarying: boolean;
}

export type TermOf<Kind extends SqlTerm['kind']> = SqlTerm & { readonly kind: Kind };

/** The operands of `case` are each condition and its value, and then the ELSE. `like` has text, pattern and escape. */
export type SqlOperator =
  | 'and'
  | 'or'
  | 'not'
  | ComparisonOperator
  | 'between'
  | 'in'
  | 'like'
  | 'ilike'
  | 'is null'
  | 'is true'
  | 'is false'
  | 'is distinct'
  | '+'
  | '-'
  | '*'
  | '/'
  | '%'
  | '||'
  | 'case'
  | 'index'
  | 'array';

export interface Selected {
  readonly term: SqlTerm;
  readonly alias?: Name;
  readonly text: string;
}

export interface FromItem {
  readonly table: Name | Select;
  readonly alias?: Name;
  readonly isLeft: boolean;
  readonly on?: SqlTerm;
  readonly using?: readonly Name[];
  readonly at: QueryLocation;
}

export interface Select {
  readonly views: readonly (readonly [Name, Select])[];
  /** The type of event that a rule's results have. */
  readonly eventType?: Name;
  readonly selected: readonly Selected[];
  readonly from: readonly FromItem[];
  readonly where?: SqlTerm;
  readonly groups: readonly SqlTerm[];
  readonly having?: SqlTerm;
  readonly at: QueryLocation;
}

/** Matches the names that dQUOB's papers give to types of event. */
export const EVENT_TYPE = /_ev(?:ent)?$/i;

export interface RuleClauses {
  readonly on: readonly Name[];
  readonly action?: TermOf<'call'>;
}

/** Lists the candidates that a name may mean: exact matches or else, if it has no quotes, matches in another case. */
export function meaningsOf<Candidate>(
  { text, isQuoted }: Pick<Name, 'text' | 'isQuoted'>,
  candidates: readonly Candidate[],
  nameOf: (candidate: Candidate) => string | undefined,
): Candidate[] {
  const exact = candidates.filter((candidate) => nameOf(candidate) === text);
  return exact.length > 0 || isQuoted
    ? exact
    : candidates.filter((candidate) => nameOf(candidate)?.toLowerCase() === text.toLowerCase());
}
