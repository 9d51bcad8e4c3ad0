import { suggest } from '#common';
import { InputError } from '#formats';
import { NAME_PATTERN, NAME_RULE } from '#plan';
import { PLAN_SOURCE, type Blueprint, type PlanStep } from './blueprint.js';
import { readOperator } from './read-operator.js';
import { parseXml, type XmlElement } from './xml-tree.js';

const OPERATORS_MAX = 100;
/** The archive of the thesis's operators is a plugin that comes with StarGlobe. */
const THESIS_VALUES = new Map([['GAVO_JAR', 'a-star']]);

function nameIn(element: XmlElement, attribute: string): string {
  const name = element.require(attribute);
  return NAME_PATTERN.test(name) ? name : element.fail(`${attribute} has ${NAME_RULE}.`);
}

function dependenciesOf(operator: XmlElement): XmlElement[] {
  const { children } = operator.only('dependencies').allow(['stream', 'streamreference'], []);
  if (children.length === 0) operator.fail('an operator needs a <stream> or <streamreference> in its <dependencies>.');
  const ids = new Set<string>();
  for (const child of children) {
    const id = child.allow([], ['id']).require('id');
    if (ids.has(id)) child.fail(`the operator depends on "${id}" twice.`);
    ids.add(id);
  }
  return children;
}

/** Refuses a circle. A <stream> can name any stream, so it could close one through several nested plans. */
function requireOrder(steps: readonly PlanStep[], source: string): void {
  for (const [i, { dependencies }] of steps.entries()) {
    const early = dependencies.find(({ stream }) => steps.slice(i).some(({ output }) => output === stream));
    if (!early) continue;
    const reason = `"${early.id}" is written by this operator, or by one that is installed after it.`;
    throw new InputError(reason, { source, line: early.line });
  }
}

/** Flattens nested plans, the innermost first. */
class PlanReader {
  readonly steps: PlanStep[] = [];
  readonly deletions: Blueprint['deletions'][number][] = [];
  readonly #ids = { plan: new Set<string>(), streamoperator: new Set<string>() };
  /** For each plan that has been read, the streams that it ends in. */
  readonly #outputs = new Map<string, string[]>();

  /** Returns the streams that the plan ends in. */
  read(plan: XmlElement): string[] {
    plan.allow(['add', 'delete', 'plan'], ['atPeer', 'id']);
    const id = this.#claim(plan, 'plan');
    const peer = nameIn(plan, 'atPeer');
    const [added, deleted] = ['add', 'delete'].map(
      (name) => plan.optional(name)?.allow(['streamoperator'], []).children ?? [],
    );
    if (added.length + deleted.length === 0) plan.fail('a plan must add or delete an operator.');
    const inner = plan.all('plan');
    for (const subplan of inner) this.read(subplan);
    for (const operator of deleted) {
      const deletedId = this.#claim(operator.allow([], ['id']), 'streamoperator');
      this.deletions.push({ id: deletedId, peer, line: operator.place.line });
    }

    const operators = new Map(added.map((operator) => [this.#claim(operator, 'streamoperator'), operator]));
    const innerIds = inner.map((subplan) => subplan.require('id'));
    const twin = innerIds.find((innerId) => operators.has(innerId));
    if (twin !== undefined) operators.get(twin)?.fail(`"${twin}" is the id of a sub-plan too.`);
    const used = new Set(added.flatMap(dependenciesOf).map((dependency) => dependency.require('id')));
    const heads = [...operators.keys()].filter((own) => !used.has(own));
    const outputOf = (own: string): string => (heads.length === 1 && heads[0] === own ? id : `${id}.${own}`);
    this.#addOperators(operators, innerIds, peer, outputOf);
    this.#outputs.set(id, heads.map(outputOf));
    return heads.map(outputOf);
  }

  #addOperators(
    operators: ReadonlyMap<string, XmlElement>,
    innerIds: readonly string[],
    peer: string,
    outputOf: (id: string) => string,
  ): void {
    const states = new Map<string, 'open' | 'done'>();
    const streamOf = (dependency: XmlElement): string => {
      const id = dependency.require('id');
      if (operators.has(id)) {
        add(id);
        return outputOf(id);
      }
      if (dependency.name === 'streamreference' && !innerIds.includes(id))
        dependency.fail(
          `"${id}" is no operator or sub-plan of this plan.${suggest(id, [...operators.keys(), ...innerIds])}`,
        );
      const outputs = this.#outputs.get(id) ?? [id];
      return outputs.length === 1
        ? outputs[0]
        : dependency.fail(`the plan "${id}" must end in one operator to be read, not in ${outputs.length}.`);
    };
    const add = (id: string): void => {
      const operator = operators.get(id) as XmlElement;
      if (states.get(id) === 'open') operator.fail(`the operator "${id}" depends on itself.`);
      if (states.has(id)) return;
      states.set(id, 'open');
      const elements = dependenciesOf(operator);
      const ids = elements.map((element) => element.require('id'));
      const { action, codebases, dtds } = readOperator(operator, ids);
      const dependencies = elements.map((element, i) => ({
        id: ids[i],
        stream: streamOf(element),
        dtd: dtds[i],
        line: element.place.line,
      }));
      const output = outputOf(id);
      if (!NAME_PATTERN.test(output) || this.steps.some((step) => step.output === output))
        operator.fail(`the operator's stream can't be called "${output}". Choose other or shorter ids.`);
      this.steps.push({ id, peer, output, dependencies, codebases, action, line: operator.place.line });
      states.set(id, 'done');
    };
    for (const id of operators.keys()) add(id);
  }

  #claim(element: XmlElement, kind: 'plan' | 'streamoperator'): string {
    const id = nameIn(element, 'id');
    const taken = this.#ids[kind];
    if (taken.has(id)) element.fail(`id="${id}" occurs twice.`);
    if (taken.add(id).size > OPERATORS_MAX)
      element.fail(`a plan can have at most ${OPERATORS_MAX} <${kind}> elements.`);
    return id;
  }
}

/** Reads the plan XML of the StarGlobe thesis. `values` fill its placeholders. Throws an InputError. */
export function readPlan(
  text: string,
  values: ReadonlyMap<string, string>,
  source = PLAN_SOURCE,
): { blueprint: Blueprint; keys: ReadonlySet<string> } {
  const { root, keys } = parseXml(text, source, new Map([...THESIS_VALUES, ...values]));
  if (root.name !== 'plan') root.fail(`a plan starts with <plan>, not <${root.name}>.`);
  root.requireFilled();
  const reader = new PlanReader();
  const outputs = reader.read(root);
  requireOrder(reader.steps, source);
  return { blueprint: { id: root.require('id'), steps: reader.steps, deletions: reader.deletions, outputs }, keys };
}
