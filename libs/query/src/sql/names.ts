import { writtenName, type Field } from '#batch';
import { suggest } from '#common';
import { pathFrom, QueryError, type Expr, type PathStep } from '#plan';
import type { QueryTable, Timing } from '../tables.js';
import { meaningsOf, type Name } from './syntax.js';

/** A table in a FROM clause. Until the plan is made, `variable` stands for its row. */
export interface BoundTable {
  readonly alias: Name;
  readonly variable: number;
  readonly table: QueryTable;
  readonly timing: Timing;
  /** The fields that the table's rows are known to have. */
  readonly children: readonly Field[];
  /** The table is a view, and `children` are all of its columns. */
  readonly hasNoOthers: boolean;
  /** The columns in the table's USING. A name without a table means the earlier table's column, not these. */
  readonly merged: readonly Name[];
}

function ambiguity({ text, at }: Name, spellings: readonly string[]): QueryError {
  const choices = spellings.map((spelling) => `"${spelling}"`).join(' or ');
  return new QueryError(`"${text}" could be ${choices}; write one, in quotes.`, at);
}

export function findTable(name: Name, tables: readonly QueryTable[]): QueryTable {
  const [label, version] = name.text.split(/(?=@)/);
  const byName = meaningsOf({ ...name, text: label }, tables, (table) => table.name);
  const found = byName.length > 0 ? byName : meaningsOf(name, tables, ({ settings }) => settings?.eventType);
  if (found.length === 0) {
    const known = tables.map((table) => table.name);
    throw new QueryError(`There is no stream or catalogue "${name.text}".${suggest(name.text, known)}`, name.at);
  }
  if (found.length === 1) return version === undefined ? found[0] : { ...found[0], name: found[0].name + version };
  if (found.every((table) => table.name === found[0].name))
    throw new QueryError(`"${name.text}" is both a stream and a catalogue. Give one of them another name.`, name.at);
  const spellings = found.map((table) => table.name);
  throw ambiguity(name, spellings);
}

export function rowOf({ variable }: BoundTable): Expr {
  return { kind: 'variable', variable };
}

/** Builds a path with the spelling of the `known` fields, so that it shares flows with queries that spell it so. */
export function pathInto(input: Expr, names: readonly Name[], known: readonly Field[] = []): Expr {
  const steps = names.map((name): PathStep => {
    const fields = meaningsOf(name, known, writtenName);
    const spellings = [...new Set(fields.map(writtenName))];
    if (spellings.length > 1) throw ambiguity(name, spellings);
    const text = spellings.at(0) ?? name.text;
    const lowerCase = text.toLowerCase();
    const isOnlySpelling = known
      .map(writtenName)
      .every((other) => other === text || other.length !== text.length || other.toLowerCase() !== lowerCase);
    known = fields.length === 1 ? fields[0].children : fields.flatMap(({ children }) => children);
    const [node, own] = text.startsWith('@') ? (['attribute', text.slice(1)] as const) : (['element', text] as const);
    const anyCase = (!name.isQuoted && isOnlySpelling) || undefined;
    return { axis: 'child', node, name: own, anyCase, predicates: [], at: name.at };
  });
  return pathFrom(input, steps);
}

/** The tables that a SELECT can name: its own, and then those of the one around it. */
export class NameScope {
  constructor(
    readonly bindings: readonly BoundTable[],
    private readonly outer?: NameScope,
  ) {}

  find(alias: Name): BoundTable | undefined {
    return meaningsOf(alias, this.bindings, (binding) => binding.alias.text).at(0) ?? this.outer?.find(alias);
  }

  /** Lists the fields that are known for the table which this variable stands for. */
  childrenOf(variable: number): readonly Field[] {
    const binding = this.bindings.find((own) => own.variable === variable);
    return binding?.children ?? this.outer?.childrenOf(variable) ?? [];
  }

  require(alias: Name): BoundTable {
    const binding = this.find(alias);
    const known = this.bindings.map((own) => own.alias.text);
    if (!binding) throw new QueryError(`FROM has no table "${alias.text}".${suggest(alias.text, known)}`, alias.at);
    return binding;
  }

  column(names: readonly Name[]): Expr {
    const named = names.length > 1 ? this.find(names[0]) : undefined;
    const binding = named ?? this.#ownerOf(names[0]);
    const own = named ? names.slice(1) : names;
    const known = binding.children.map(writtenName);
    if (binding.hasNoOthers && meaningsOf(own[0], known, (column) => column).length === 0)
      throw new QueryError(
        `"${binding.alias.text}" has no column "${own[0].text}".${suggest(own[0].text, known)}`,
        own[0].at,
      );
    return pathInto(rowOf(binding), own, binding.children);
  }

  #ownerOf(name: Name): BoundTable {
    const bindings = this.bindings.filter(({ merged }) => meaningsOf(name, merged, ({ text }) => text).length === 0);
    if (bindings.length === 1 && !this.outer) return bindings[0];
    const owners = bindings.filter(({ children }) => meaningsOf(name, children, writtenName).length > 0);
    if (owners.length === 1) return owners[0];
    const unknown = bindings.filter(({ children }) => children.length === 0);
    if (owners.length + unknown.length === 0 && this.outer) return this.outer.#ownerOf(name);
    if (owners.length === 0 && unknown.length === 1) return unknown[0];
    const choices = (owners.length > 0 ? owners : bindings)
      .map(({ alias }) => `${alias.text}.${name.text}`)
      .join(' or ');
    const known = bindings.flatMap(({ children }) => children.map(writtenName));
    const faultWithoutOwner = unknown.length > 0 ? "It isn't known yet which table has" : 'No table has had';
    const fault = owners.length > 0 ? 'Several tables have' : faultWithoutOwner;
    const hint = owners.length + unknown.length === 0 ? suggest(name.text, known) : '';
    throw new QueryError(`${fault} "${name.text}".${hint} Name its table, as in ${choices}.`, name.at);
  }
}
