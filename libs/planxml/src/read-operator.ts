import { suggest } from '#plan';
import type { Action, Codebase, Mapping, Named } from './blueprint.js';
import type { XmlElement } from './xml-tree.js';

const BUILT_INS = ['forward', 'display', 'statistic', 'counter', 'null'];
const MEMBERS_MAX = 10_000;

/** What each type of operator may hold besides its dependencies. */
const CHILDREN = {
  builtInStreamoperatorType: [],
  hopStreamoperatorType: ['blocktag', 'step'],
  queryStreamoperatorType: ['source', 'input-dtd', 'output-dtd', 'userdefinedfunction'],
  externalStreamoperatorType: ['authorizedby', 'inputstreamdata', 'outputstreamdata', 'parameter'],
} as const;

export interface ReadOperator {
  readonly action: Action;
  readonly codebases: readonly Codebase[];
  /** By dependency. */
  readonly dtds: readonly (string | undefined)[];
}

function named(text: string, element: XmlElement): Named {
  const [, name = text, member] = /^(.*)\[(\d+)\]$/.exec(text) ?? [];
  if (Number(member) >= MEMBERS_MAX) element.fail(`a list can have at most ${MEMBERS_MAX} members.`);
  return { name, member: member === undefined ? undefined : Number(member), line: element.place.line };
}

function readMapping(variable: XmlElement): Mapping {
  variable.allow([], ['name', 'select', 'type', 'position']);
  const [select, position] = [variable.require('select'), variable.attributes.get('position')?.toUpperCase() ?? 'LAST'];
  if (position !== 'FIRST' && position !== 'LAST') variable.fail('position must be FIRST or LAST.');
  return {
    ...named(variable.require('name'), variable),
    select,
    type: variable.attributes.get('type'),
    isFirst: position === 'FIRST',
  };
}

function codebaseOf(element: XmlElement): Codebase {
  return { text: element.require('codebase'), line: element.place.line };
}

function dtdIn(element: XmlElement | undefined): string | undefined {
  return element?.text.trim() || undefined;
}

function readExternal(operator: XmlElement, ids: readonly string[]): ReadOperator {
  const indexOf = (id: string, element: XmlElement): number =>
    ids.includes(id)
      ? ids.indexOf(id)
      : element.fail(`"${id}" is none of the operator's dependencies.${suggest(id, ids)}`);
  const data: (XmlElement | undefined)[] = ids.map(() => undefined);
  for (const input of operator.all('inputstreamdata')) {
    const index = indexOf(input.allow(['dtd', 'variable'], ['id']).require('id'), input);
    if (data[index]) input.fail(`"${ids[index]}" has its <inputstreamdata> already.`);
    data[index] = input;
  }
  const enriched = operator.attributes.get('dependencyToEnrich');
  const action: Action = {
    kind: 'external',
    name: operator.require('name'),
    inputs: data.map((input) => input?.all('variable').map(readMapping) ?? []),
    outputs:
      operator.optional('outputstreamdata')?.allow(['dtd', 'variable'], []).all('variable').map(readMapping) ?? [],
    parameters: operator.all('parameter').map((parameter) => ({
      ...named(parameter.allow(['key', 'value'], []).only('key').text.trim(), parameter),
      value: parameter.only('value').allow([], []).text.trim(),
    })),
    enriches: enriched === undefined ? undefined : indexOf(enriched, operator),
  };
  return { action, codebases: [codebaseOf(operator)], dtds: data.map((input) => dtdIn(input?.optional('dtd'))) };
}

function readHop(operator: XmlElement): Action {
  const [name, step] = [operator.only('blocktag').text.trim(), operator.only('step')];
  if (!/^0*[1-9]\d{0,8}$/.test(step.text.trim())) step.fail("a hop's step must be a whole number above 0.");
  return name === ''
    ? operator.fail('a hop needs the name of its items in <blocktag>.')
    : { kind: 'hop', name, step: Number(step.text) };
}

/** `ids` are those of its dependencies. */
export function readOperator(operator: XmlElement, ids: readonly string[]): ReadOperator {
  const written = operator.require('xsi:type').replace(/^.*:/, '');
  if (!Object.hasOwn(CHILDREN, written))
    operator.fail(`there is no operator type "${written}".${suggest(written, Object.keys(CHILDREN))}`);
  const type = written as keyof typeof CHILDREN;
  const isExternal = type === 'externalStreamoperatorType';
  operator.allow(
    ['dependencies', ...CHILDREN[type]],
    ['id', 'name', ...(isExternal ? ['codebase', 'dependencyToEnrich'] : [])],
  );
  if (isExternal) return readExternal(operator, ids);
  if (type === 'queryStreamoperatorType') {
    const source = operator.only('source');
    if (source.children.length > 0) source.fail('<source> holds text alone. Put the query between <![CDATA[ and ]]>.');
    return {
      action: { kind: 'query', text: source.text, textLine: source.place.line },
      codebases: operator.all('userdefinedfunction').map(codebaseOf),
      dtds: [dtdIn(operator.optional('input-dtd'))],
    };
  }
  if (ids.length > 1) operator.fail('this operator reads one stream.');
  if (type === 'hopStreamoperatorType') return { action: readHop(operator), codebases: [], dtds: [] };
  const name = operator.require('name');
  if (!BUILT_INS.includes(name)) operator.fail(`there is no built-in operator "${name}".${suggest(name, BUILT_INS)}`);
  return { action: { kind: 'built-in' }, codebases: [], dtds: [] };
}
