import { suggest } from '#common';
import { declaredSchemaOf } from '#formats';
import { requireKnownPaths } from '#operators';
import { QueryError, scansOf } from '#plan';
import { linkKey, type PeerLink } from '#planner';
import { parseXml, type XmlElement } from '#planxml';
import { compileQuery, type PluginLibrary } from '#query';
import { readPlanFile, type PlanFile } from '../client/plans.js';
import { PEERS_MAX } from '../defaults.js';
import { readText, resolveInput, type InputFile } from '../files/input-files.js';
import { inQuery, type QueryText } from '../files/query-files.js';
import { warn } from '../terminal/report.js';
import { checkNames, limitIn, mapped, named, numberIn, opening, pathIn, reference } from './elements.js';

const DEFAULT_SLEEP_MS = 10;
const PARAMETERS = ['filename', 'sleep.time', 'cycle.mode', 'server.port', 'injection.mode'].map(
  (name) => `stream.${name}`,
);

export interface ScenarioStream {
  readonly name: string;
  readonly peer: string;
  readonly dtd?: string;
  readonly dtdPath?: string;
  readonly files: readonly InputFile[];
  /** The rate in items a second, or undefined if the stream is played without pauses. */
  readonly rate?: number;
  readonly isCyclic: boolean;
}

export interface ScenarioQuery extends QueryText {
  readonly peer: string;
  /** How long after the previous query this one is registered. */
  readonly delaySeconds: number;
}

export interface Scenario {
  readonly peers: readonly { readonly id: string; readonly capacity?: number }[];
  readonly links: readonly PeerLink[];
  readonly streams: readonly ScenarioStream[];
  readonly queries: readonly ScenarioQuery[];
  readonly plans: readonly PlanFile[];
  /** The paths of all files that the scenario is made of. */
  readonly paths: readonly string[];
}

function readLinks(edges: readonly XmlElement[], vertices: ReadonlyMap<string, XmlElement>): PeerLink[] {
  const links = new Map<string, PeerLink>();
  for (const edge of edges) {
    const [from, to] = ['source', 'target'].map((end) => reference(edge, end, vertices, 'vertex'));
    const bandwidth = limitIn(edge, 'bandwidth') ?? null;
    const earlier = links.get(linkKey(from, to));
    if (from === to) edge.fail('an edge joins two different vertices.');
    if (earlier && earlier.bandwidth !== bandwidth)
      edge.fail(
        `an earlier edge joins "${from}" and "${to}" with another bandwidth. An edge is a link in each direction.`,
      );
    links.set(linkKey(from, to), { from, to, bandwidth }).set(linkKey(to, from), { from: to, to: from, bandwidth });
  }
  return [...links.values()];
}

function readStream(name: string, element: XmlElement, peer: string): ScenarioStream {
  const type = element.attributes.get('type') ?? 'file';
  if (type.toLowerCase() !== 'file') element.fail(`only streams with type="file" can be played, not "${type}".`);
  const parameters = named(element.all('param'), 'name');
  for (const [key, { place }] of parameters) {
    if (!PARAMETERS.includes(key))
      warn(`${place.source}, line ${place.line}: the parameter "${key}" is ignored.${suggest(key, PARAMETERS)}`);
  }
  const [file, sleep, cycle] = PARAMETERS.map((key) => parameters.get(key));
  if (!file) return element.fail(`the stream "${name}" needs <param name="stream.filename">.`);
  const [dtd, secondDtd] = element.all('dtd');
  secondDtd?.fail('a stream has one <dtd> at most.');
  const dtdPath = dtd && pathIn(dtd.require('filename'), dtd);
  const sleepMs = numberIn(sleep?.text, 'stream.sleep.time', sleep ?? element) ?? DEFAULT_SLEEP_MS;
  const cycles = cycle ? cycle.filled(cycle.text).toLowerCase() : 'false';
  if (cycles !== 'true' && cycles !== 'false') cycle?.fail('stream.cycle.mode must be true or false.');
  const files = opening(pathIn(file.text, file), file, resolveInput);
  const schema = dtd && opening(dtdPath, dtd, readText);
  if (dtd) declaredSchemaOf({ name, schema }, dtdPath);
  const rate = sleepMs > 0 ? 1000 / sleepMs : undefined;
  return { name, peer, dtd: schema, dtdPath, files, rate, isCyclic: cycles === 'true' };
}

function readQuery(
  stem: string,
  element: XmlElement,
  streams: readonly ScenarioStream[],
  made: readonly string[],
  plugins?: PluginLibrary,
): QueryText {
  const file = element.attributes.has('filename') ? pathIn(element.require('filename'), element) : undefined;
  if (file && element.text.trim() !== '') element.fail('a <query> has either a filename or a text.');
  // An inline query is padded with empty lines, so that an error's line number is that in the scenario's file.
  const query = {
    stem,
    origin: file ?? element.place.source,
    text: file ? opening(file, element, readText) : '\n'.repeat(element.textLine - 1) + element.text,
  };
  const names = [...streams.map(({ name }) => name), ...made];
  inQuery(query, () => {
    const compiled = compileQuery(query.text, plugins);
    for (const { stream: name, at } of scansOf(compiled.plan)) {
      if (!names.includes(name)) throw new QueryError(`There is no stream "${name}".${suggest(name, names)}`, at);
      const schema = declaredSchemaOf({ name, schema: streams.find((stream) => stream.name === name)?.dtd }, name);
      if (schema) requireKnownPaths(compiled, schema.fields, name);
    }
  });
  return { ...query, text: query.text.trim() };
}

/** Reads the scenario XML of the StarGlobe thesis, and the plans that go with it. `values` fill their placeholders. */
export function readScenario(
  path: string,
  values: ReadonlyMap<string, string> = new Map(),
  planPaths: readonly string[] = [],
  plugins?: PluginLibrary,
): Scenario {
  const { root, keys } = parseXml(readText(path), path, values);
  if (root.name !== 'scenario') root.fail(`a scenario starts with <scenario>, not <${root.name}>.`);
  const plans = planPaths.map((planPath) => readPlanFile(planPath, values));
  const made = plans.flatMap(({ blueprint }) => blueprint.steps.map(({ output }) => output));
  for (const key of values.keys())
    if (!keys.has(key) && !plans.some((plan) => plan.values.has(key))) warn(`${path} has no placeholder @${key}@.`);
  checkNames(root);

  const vertices = named(root.all('graph', 'vertex'), 'vid');
  if (vertices.size === 0 || vertices.size > PEERS_MAX)
    root.fail(`a scenario has from 1 to ${PEERS_MAX} peers, each a <vertex> in its <graph>.`);
  const peerAt = (mapping: XmlElement): string => reference(mapping, 'peer', vertices, 'vertex');
  const links = readLinks(root.all('graph', 'edge'), vertices);
  const streams = mapped(root.all('streams', 'stream'), 'sid', root.all('injectorMapping', 'mapping'), 'stream').map(
    ([name, element, mapping]) => readStream(name, element, peerAt(mapping)),
  );
  const queries = mapped(root.all('queries', 'query'), 'qid', root.all('queryMapping', 'mapping'), 'query').map(
    ([id, element, mapping]) => ({
      ...readQuery(id, element, streams, made, plugins),
      peer: peerAt(mapping),
      delaySeconds: numberIn(mapping.attributes.get('install_interval'), 'install_interval', mapping) ?? 0,
    }),
  );
  const twin = queries.find(({ stem }) => plans.some(({ blueprint }) => blueprint.outputs.includes(stem)));
  if (twin) root.fail(`"${twin.stem}" is the id of both a query and a plan.`);
  return {
    peers: [...vertices].map(([id, vertex]) => ({ id, capacity: limitIn(vertex, 'capacity') })),
    links,
    streams,
    queries,
    plans,
    paths: [
      path,
      ...planPaths,
      ...streams.flatMap(({ files, dtdPath = [] }) => [dtdPath, ...files.map((file) => file.path)].flat()),
      ...queries.map(({ origin }) => origin),
    ],
  };
}
