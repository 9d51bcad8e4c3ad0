import { pathFrom, type Expr, type PathStep } from '#plan';
import { rowOf } from './names.js';
import type { Selected, SqlTerm } from './syntax.js';
import type { Translator } from './translator.js';

/** These steps reach all attributes and all child elements. */
const CONTENT: readonly PathStep[] = [
  { axis: 'child', node: 'attribute', predicates: [] },
  { axis: 'child', node: 'element', predicates: [] },
];

function ownNameOf(term: SqlTerm): string | undefined {
  if (term.kind === 'name') return term.names[term.names.length - 1].text;
  return term.kind === 'field' ? term.name.text : term.kind === 'cast' ? ownNameOf(term.input) : undefined;
}

/** Names each column by its alias, its own name or its text. Names that clash keep their table, or get a number. */
function columnNamesOf(selected: readonly Selected[]): string[] {
  const short = selected.map(({ term, alias, text }) => alias?.text ?? ownNameOf(term) ?? text);
  const counts = new Map<string, number>();
  for (const name of short) counts.set(name, (counts.get(name) ?? 0) + 1);
  const taken = new Map<string, number>();
  return selected.map(({ alias, text }, i) => {
    const name = alias || counts.get(short[i]) === 1 ? short[i] : text;
    taken.set(name, (taken.get(name) ?? 0) + 1);
    return taken.get(name) === 1 ? name : `${name}_${taken.get(name)}`;
  });
}

/** Builds a SELECT's row. A lone `*` is the item itself. Over several tables, it nests each one under its name. */
export function resultRowOf(selected: readonly Selected[], translator: Translator, name = 'row'): Expr {
  const { bindings } = translator.context.names;
  const names = columnNamesOf(selected);
  const isOfSeveral = ({ term }: Selected): boolean =>
    term.kind === 'all' && term.names.length === 0 && bindings.length > 1;
  const wholes = selected.filter(({ term }) => term.kind === 'all');
  if (selected.length === 1 && wholes.length === 1 && !isOfSeveral(wholes[0])) return translator.value(wholes[0].term);
  const content = selected.flatMap((own, i): Expr[] => {
    const { term } = own;
    if (isOfSeveral(own))
      return bindings.map((binding) => ({ kind: 'column', name: binding.alias.text, value: rowOf(binding) }));
    const value = translator.value(term);
    if (term.kind !== 'all') return [{ kind: 'column', name: names[i], value }];
    if (wholes.length > 1) return [{ kind: 'column', name: term.names.at(-1)?.text ?? bindings[0].alias.text, value }];
    return CONTENT.map((step) => pathFrom(value, [step]));
  });
  return { kind: 'element', name: { name }, content };
}
