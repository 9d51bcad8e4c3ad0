import { suggest } from '#common';
import type { Action, Codebase, Dtd, Mapping, FieldName } from './blueprint.js';
import type { XmlElement } from './xml-tree.js';

const BUILT_INS = ['forward', 'display', 'statistic', 'counter', 'null'];
const MEMBERS_MAX = 10_000;
const LOCAL_NAME = /^[\p{L}_][\p{L}\p{N}_.-]*$/u;

/** What each type of operator may hold besides its dependencies. */
const CHILDREN = {
  builtInStreamoperatorType: [],
  hopStreamoperatorType: ['blocktag', 'step'],
  queryStreamoperatorType: ['source', 'input-dtd', 'output-dtd', 'userdefinedfunction'],
  externalStreamoperatorType: ['authorizedby', 'inputstreamdata', 'outputstreamdata', 'parameter'],
} as const;

interface ReadOperator {
  readonly action: Action;
  readonly codebases: readonly Codebase[];
  /** The DTD of each dependency. */
  readonly dtds: readonly (Dtd | undefined)[];
}

function named(text: string, element: XmlElement): FieldName {
  const [, name = text, member] = /^(.*)\[(\d+)\]$/.exec(text) ?? [];
  if (Number(member) >= MEMBERS_MAX) element.fail(`a list can have at most ${MEMBERS_MAX} members.`);
  return { name, member: member === undefined ? undefined : Number(member), line: element.place.line };
}

function readMapping(variable: XmlElement): Mapping {
  variable.allow([], ['name', 'select', 'type', 'position']);
  if (variable.text.trim() !== '') variable.fail('<variable> holds no text. A constant is a <parameter>.');
  const select = variable.require('select');
  const position = variable.attributes.get('position')?.toUpperCase();
  if (position !== undefined && position !== 'FIRST' && position !== 'LAST')
    return variable.fail('position must be FIRST or LAST.');
  return { ...named(variable.require('name'), variable), select, type: variable.attributes.get('type'), position };
}

function codebaseOf(element: XmlElement): Codebase {
  return { text: element.require('codebase'), line: element.place.line };
}

function readFunction(element: XmlElement): Codebase {
  return { ...codebaseOf(element.allow([], ['name', 'codebase'])), name: element.require('name') };
}

function dtdIn(element: XmlElement | undefined): Dtd | undefined {
  return element?.plainText().trim() ? { text: element.text, line: element.textLine } : undefined;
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
      ...named(parameter.allow(['key', 'value'], []).only('key').plainText().trim(), parameter),
      value: parameter.only('value').plainText().trim(),
    })),
    enriches: enriched === undefined ? undefined : indexOf(enriched, operator),
  };
  return { action, codebases: [codebaseOf(operator)], dtds: data.map((input) => dtdIn(input?.optional('dtd'))) };
}

function readHop(operator: XmlElement): Action {
  const name = operator.only('blocktag').plainText().trim();
  const step = operator.only('step');
  if (!/^0*[1-9]\d{0,8}$/.test(step.plainText().trim())) step.fail("a hop's step must be a whole number above 0.");
  return LOCAL_NAME.test(name)
    ? { kind: 'hop', name, step: Number(step.text) }
    : operator.only('blocktag').fail('<blocktag> holds the name of the items, without a path or prefix.');
}

/** Reads a <streamoperator>. `ids` are the ids of its dependencies. */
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
    return {
      action: { kind: 'query', text: source.plainText(), textLine: source.textLine },
      codebases: operator.all('userdefinedfunction').map(readFunction),
      dtds: [dtdIn(operator.optional('input-dtd'))],
    };
  }
  if (ids.length > 1) operator.fail('this operator reads one stream.');
  if (type === 'hopStreamoperatorType') return { action: readHop(operator), codebases: [], dtds: [] };
  const name = operator.require('name');
  if (!BUILT_INS.includes(name)) operator.fail(`there is no built-in operator "${name}".${suggest(name, BUILT_INS)}`);
  return { action: { kind: 'built-in' }, codebases: [], dtds: [] };
}
