export type Aggregate = 'count' | 'sum' | 'avg' | 'min' | 'max' | 'stddev' | 'stddev-pop';
export type Comparison = '=' | '!=' | '<' | '<=' | '>' | '>=';
export type Arithmetic = '+' | '-' | '*' | 'div' | 'idiv' | 'mod';

export interface Step {
  readonly name: string;
  readonly predicate?: Term | number | 'last()';
}

/** `from` is a variable such as "$p", or "." inside a predicate. */
export interface Path {
  readonly is: 'path';
  readonly from: string;
  readonly steps: readonly Step[];
}

export type Term =
  | Path
  | { readonly is: 'number' | 'string'; readonly text: string }
  | { readonly is: 'arithmetic'; readonly operator: Arithmetic; readonly left: Term; readonly right: Term }
  | { readonly is: 'comparison'; readonly operator: Comparison; readonly left: Term; readonly right: Term }
  | { readonly is: 'and' | 'or'; readonly left: Term; readonly right: Term }
  | { readonly is: 'not' | 'exists' | 'empty'; readonly operand: Term }
  | { readonly is: 'aggregate'; readonly name: Aggregate; readonly operand: Term }
  | { readonly is: 'some' | 'every' | 'for'; readonly variable: string; readonly input: Path; readonly body: Term }
  | { readonly is: 'if'; readonly condition: Term; readonly then: Term; readonly otherwise: Term }
  | { readonly is: 'element'; readonly name: string; readonly attribute?: Term; readonly parts: readonly Term[] };

export interface ItemQuery {
  readonly is: 'items';
  /** The steps that name the root and the item. */
  readonly leading: string;
  readonly predicate?: Term;
  readonly where?: Term;
  readonly result: Term;
}

/** A time window's size and step are in tenths, so that the reference can work in whole numbers. */
export interface WindowQuery {
  readonly is: 'window';
  readonly over: 'count' | 'time' | 'stream';
  readonly size: number;
  readonly step: number;
  readonly keys: readonly string[];
  /** Whether the window is written with `for $w`, rather than inside each aggregate. */
  readonly isBound: boolean;
  readonly hasBars: boolean;
  readonly predicate?: Term;
  readonly aggregates: readonly { readonly name: Aggregate; readonly fields: readonly string[] }[];
}

export type ReferenceQuery = ItemQuery | WindowQuery;

function printPredicate(predicate: Step['predicate']): string {
  if (predicate === undefined) return '';
  return `[${typeof predicate === 'object' ? print(predicate) : predicate}]`;
}

function print(term: Term): string {
  switch (term.is) {
    case 'number':
      return term.text;
    case 'string':
      return `"${term.text}"`;
    case 'path':
      return [term.from, ...term.steps.map(({ name, predicate }) => name + printPredicate(predicate))]
        .join('/')
        .replace(/^\.\//, '');
    case 'arithmetic':
    case 'comparison':
      return `(${print(term.left)} ${term.operator} ${print(term.right)})`;
    case 'and':
    case 'or':
      return `(${print(term.left)} ${term.is} ${print(term.right)})`;
    case 'not':
    case 'exists':
    case 'empty':
      return `${term.is}(${print(term.operand)})`;
    case 'aggregate':
      return `${term.name}(${print(term.operand)})`;
    case 'some':
    case 'every':
    case 'for':
      return `(${term.is} ${term.variable} in ${print(term.input)} ${term.is === 'for' ? 'return' : 'satisfies'} ${print(term.body)})`;
    case 'if':
      return `(if (${print(term.condition)}) then ${print(term.then)} else ${print(term.otherwise)})`;
    case 'element': {
      const attribute = term.attribute ? ` a="{${print(term.attribute)}}"` : '';
      return `<${term.name}${attribute}>${term.parts.map((part) => `{${print(part)}}`).join(' ')}</${term.name}>`;
    }
  }
}

function printWindow({ over, size, step, keys, hasBars }: WindowQuery): string {
  if (over === 'stream') return '';
  const unit = over === 'time' ? 10 : 1;
  const words = [over === 'time' ? 't diff' : 'count', size / unit];
  if (step !== size) words.push('step', step / unit);
  if (keys.length > 0) words.push('by', keys.join(', '));
  return hasBars ? ` |${words.join(' ')}|` : ` ${words.join(' ')}`;
}

function printWindowQuery(query: WindowQuery): string {
  const members = `stream("s")/photons/photon${printPredicate(query.predicate)}`;
  const values = query.aggregates.map(({ name, fields }) =>
    query.isBound
      ? `${name}(${['$w/photon', ...fields].join('/')})`
      : `${name}(${[members, ...fields].join('/')}${printWindow(query)})`,
  );
  const keys = query.keys.map((_, index) => `window:key($w, ${index + 1})`);
  const ends = ['data($w/photon[1]/en)', 'data($w/photon[last()]/en)'];
  const all = query.isBound
    ? ['window:start($w)', 'window:end($w)', 'window:revision($w)', ...keys, ...ends, ...values]
    : values;
  const result = `<w>${all.map((value) => `<v>{${value}}</v>`).join('')}</w>`;
  return query.isBound ? `for $w in ${members}${printWindow(query)} return ${result}` : `<all>{${result}}</all>`;
}

export function printQuery(query: ReferenceQuery): string {
  if (query.is === 'window') return printWindowQuery(query);
  const where = query.where ? ` where ${print(query.where)}` : '';
  return `for $p in stream("s")${query.leading}${printPredicate(query.predicate)}${where} return ${print(query.result)}`;
}
