import { dirname, resolve } from 'node:path';
import { suggest } from '#common';
import { NAME_PATTERN, NAME_RULE } from '#plan';
import type { XmlElement } from '#planxml';

/* The markup of a scenario's file: which elements it has, and how they give numbers, names and paths. */

/** The children that each element may have. Some only made sense for Globus, and are accepted but ignored. */
const CHILDREN: Record<string, readonly string[] | undefined> = {
  scenario: [
    'statistix',
    'graph',
    'streams',
    'queries',
    'injectorMapping',
    'queryMapping',
    'factories',
    'factoryMapping',
    'peerMapping',
  ],
  graph: ['vertex', 'edge'],
  streams: ['kindDefinition', 'stream'],
  stream: ['dtd', 'param'],
  queries: ['query'],
  query: [],
  injectorMapping: ['mapping'],
  queryMapping: ['mapping'],
};
const ATTRIBUTES: Record<string, readonly string[] | undefined> = {
  vertex: ['vid', 'label', 'capacity'],
  edge: ['source', 'target', 'bandwidth'],
  mapping: ['peer', 'stream', 'query', 'install_interval'],
};

export function checkNames(element: XmlElement): void {
  const [children, attributes] = [CHILDREN, ATTRIBUTES].map((known) =>
    Object.hasOwn(known, element.name) ? known[element.name] : undefined,
  );
  const markup = element.name === 'query' ? element.children.at(0) : undefined;
  markup?.fail(`<query> can't hold <${markup.name}>. Put the query between <![CDATA[ and ]]>.`);
  element.allow(children, attributes);
  if (children) element.children.forEach(checkNames);
}

export function numberIn(text: string | undefined, what: string, element: XmlElement): number | undefined {
  if (text === undefined) return undefined;
  return /^\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(element.filled(text))
    ? Number(text)
    : element.fail(`${what} must be a number such as 10 or 0.5, not "${text.trim()}".`);
}

export function limitIn(element: XmlElement, attribute: string): number | undefined {
  const limit = numberIn(element.attributes.get(attribute), attribute, element);
  return limit === 0 ? element.fail(`${attribute} must be above 0.`) : limit;
}

/** Maps elements by the attribute that names them, and checks that the names are valid and distinct. */
export function named(elements: readonly XmlElement[], attribute: string): Map<string, XmlElement> {
  const byName = new Map<string, XmlElement>();
  for (const element of elements) {
    const name = element.filled(element.require(attribute));
    if (!NAME_PATTERN.test(name)) element.fail(`${attribute} has ${NAME_RULE}.`);
    if (byName.has(name)) element.fail(`${attribute}="${name}" occurs twice.`);
    byName.set(name, element);
  }
  return byName;
}

export function reference(
  element: XmlElement,
  attribute: string,
  known: ReadonlyMap<string, unknown>,
  what: string,
): string {
  const name = element.filled(element.require(attribute));
  return known.has(name) ? name : element.fail(`there is no ${what} "${name}".${suggest(name, known.keys())}`);
}

/** Lists each stream or query by its name, with its element and the <mapping> that gives it a peer. */
export function mapped(
  elements: readonly XmlElement[],
  id: string,
  mappings: readonly XmlElement[],
  what: string,
): [string, XmlElement, XmlElement][] {
  const own = named(elements, id);
  const byName = named(mappings, what);
  for (const mapping of mappings) reference(mapping, what, own, what);
  return [...own].map(([name, element]) => [
    name,
    element,
    byName.get(name) ?? element.fail(`no <mapping> gives the ${what} "${name}" a peer.`),
  ]);
}

/** Resolves a path in an element. A relative path starts at the folder of the scenario's file. */
export function pathIn(text: string, element: XmlElement): string {
  return resolve(dirname(element.place.source), element.filled(text));
}

/** Opens a file, and reports a missing one as a fault of the element that names it. */
export function opening<Opened>(path: string, element: XmlElement, open: (path: string) => Opened): Opened {
  try {
    return open(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') element.fail(`there is no file ${path}.`);
    throw error;
  }
}
