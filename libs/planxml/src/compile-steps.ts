import { suggest } from '#common';
import { InputError, schemaOfDtd } from '#formats';
import { requireKnownPaths } from '#operators';
import {
  DEFAULT_ROOT,
  ITEM,
  mapStages,
  PLAN_VERSION,
  QueryError,
  scansOf,
  type LogicalPlan,
  type Query,
  type ResultRoot,
  type Scan,
} from '#plan';
import { compileQuery, findExport, findPlugin, type PluginLibrary } from '#query';
import { failAt, type Dependency, type PlanStep } from './blueprint.js';
import { compileExternal } from './compile-external.js';

/** Lists the streams from which a dependency's items come, through any number of the plan's operators. */
function originsOf({ stream }: Dependency, steps: readonly PlanStep[]): Set<string> {
  const origins = new Set([stream]);
  for (const name of origins)
    for (const earlier of steps.find(({ output }) => output === name)?.dependencies ?? []) origins.add(earlier.stream);
  return origins;
}

/** Points each scan at a dependency's stream. A query names the dependency, or a stream that it comes from. */
function bindStreams(query: Query, step: PlanStep, steps: readonly PlanStep[]): Query {
  const { dependencies } = step;
  const bind = (scan: Scan): Scan => {
    const named = dependencies.filter(({ id }) => id === scan.stream).slice(0, 1);
    const fitting = named.length > 0 ? named : dependencies.filter((own) => originsOf(own, steps).has(scan.stream));
    if (fitting.length === 1) return { ...scan, stream: fitting[0].stream };
    if (fitting.length > 1)
      throw new QueryError(
        `Both "${fitting[0].id}" and "${fitting[1].id}" come from "${scan.stream}". Name one of them.`,
        scan.at,
      );
    const ids = dependencies.map(({ id }) => id);
    const hint = suggest(scan.stream, ids);
    throw new QueryError(`"${scan.stream}" is not one of the operator's dependencies.${hint}`, scan.at);
  };
  const bound = mapStages(query, (stage) => (stage.kind === 'scan' ? bind(stage) : stage));
  const unread = dependencies.find((own) => !scansOf(bound.plan).some(({ stream }) => stream === own.stream));
  return unread ? failAt(unread, `the query doesn't read "${unread.id}".`) : bound;
}

function compileAction(step: PlanStep, steps: readonly PlanStep[], library: PluginLibrary, root: ResultRoot): Query {
  const { action, dependencies, codebases } = step;
  const manifests = codebases.map((codebase) => {
    const fail = (message: string): never => failAt(codebase, message);
    const manifest = findPlugin(library, codebase.text, fail);
    if (codebase.name !== undefined) findExport(manifest, codebase.name, fail);
    return manifest;
  });
  // The library's order says which version is the default.
  const named: PluginLibrary = () => library().filter(({ hash }) => manifests.some((own) => own.hash === hash));
  const callable = manifests.length > 0 ? named : library;
  const passing = (input: LogicalPlan): Query => ({
    version: PLAN_VERSION,
    root,
    plan: { kind: 'construct', input, result: ITEM },
  });
  const scans = dependencies.map(({ stream, line }): Scan => ({ kind: 'scan', stream, at: { line, column: 1 } }));
  switch (action.kind) {
    case 'built-in':
      return passing(scans[0]);
    case 'hop':
      return passing({ ...action, input: scans[0] });
    case 'external':
      return passing(compileExternal(step, action, manifests[0], scans));
    case 'query':
      return bindStreams(compileQuery(action.text, callable, [], action.textLine), step, steps);
  }
}

function requireAllowedPaths(query: Query, { dtd, stream, id }: Dependency): void {
  if (dtd === undefined) return;
  try {
    requireKnownPaths(query, schemaOfDtd(dtd.text, id), stream);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    failAt({ line: dtd.line + (error.place.line ?? 1) - 1 }, `in the DTD of "${id}", ${error.reason}`);
  }
}

/**
 * Compiles a query for each operator. An operator that passes a query's results on keeps their outer element. Throws an
 * InputError, or a QueryError whose line is a line of the plan.
 */
export function compileSteps(steps: readonly PlanStep[], library: PluginLibrary): Query[] {
  const roots = new Map<string, ResultRoot>();
  return steps.map((step) => {
    const { action, dependencies, output } = step;
    const { stream } = dependencies[action.kind === 'external' ? (action.enriches ?? 0) : 0];
    const query = compileAction(step, steps, library, roots.get(stream) ?? DEFAULT_ROOT);
    for (const dependency of dependencies) requireAllowedPaths(query, dependency);
    roots.set(output, query.root);
    return query;
  });
}
