import type { ComparisonOperator, Expr, Place } from '#plan';

export interface Name {
  readonly text: string;
  readonly isQuoted: boolean;
  readonly at: Place;
}

export interface Argument {
  /** As in `size => 5`. */
  readonly name?: Name;
  readonly value: Term;
}

/** An expression as it is written. `depth` is how deep its translation nests. */
export type Term = { readonly at: Place; readonly depth: number } & (
  | { readonly kind: 'constant'; readonly value: Expr }
  /** A column, with the table before it or the nested fields after it. */
  | { readonly kind: 'name'; readonly names: readonly Name[] }
  /** `*`, or `names.*`. */
  | { readonly kind: 'all'; readonly names: readonly Name[] }
  | { readonly kind: 'field'; readonly input: Term; readonly name: Name }
  | { readonly kind: 'operation'; readonly operator: Operator; readonly operands: readonly Term[] }
  | { readonly kind: 'call'; readonly name: string; readonly operands: readonly Argument[]; readonly filter?: Term }
  | { readonly kind: 'cast'; readonly input: Term; readonly type: TypeName }
  /** `EXISTS`, or with `member`, `IN`. */
  | { readonly kind: 'subquery'; readonly select: Select; readonly member?: Term }
  | { readonly kind: 'meets' | 'precedes'; readonly events: readonly [Name, Name]; readonly within?: Term }
);

/** A type as it is written, with the numbers in its brackets. */
export interface TypeName extends Name {
  readonly sizes: readonly number[];
  readonly isVarying: boolean;
}

export type TermOf<Kind extends Term['kind']> = Term & { readonly kind: Kind };

/** `case` has each condition and its value, and then the value otherwise. `like` has the text, the pattern and the escape. */
export type Operator =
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
  readonly term: Term;
  readonly alias?: Name;
  readonly text: string;
}

export interface Source {
  readonly table: Name | Select;
  readonly alias?: Name;
  readonly isLeft: boolean;
  readonly on?: Term;
  readonly using?: readonly Name[];
  readonly at: Place;
}

export interface Select {
  readonly views: readonly (readonly [Name, Select])[];
  /** What a rule calls its results. */
  readonly eventType?: Name;
  readonly selected: readonly Selected[];
  readonly from: readonly Source[];
  readonly where?: Term;
  readonly groups: readonly Term[];
  readonly having?: Term;
  readonly at: Place;
}

/** How dQUOB's papers name a type of event. */
export const EVENT_TYPE = /_ev(?:ent)?$/i;

export interface Rule {
  readonly on: readonly Name[];
  readonly action?: TermOf<'call'>;
}

/** Those that a name may mean: the ones spelt exactly so, or else, without quotes, the ones that differ only in case. */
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
