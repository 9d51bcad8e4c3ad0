import { InputError, schemaOfDtd } from '#formats';
import { requireKnownPaths } from '#operators';
import {
  ITEM,
  mapStages,
  PLAN_VERSION,
  QueryError,
  scansOf,
  suggest,
  type LogicalPlan,
  type Query,
  type Scan,
} from '#plan';
import { compileQuery, findPlugin, type PluginLibrary } from '#query';
import { failAt, type Dependency, type Step } from './blueprint.js';
import { compileExternal } from './compile-external.js';

function passing(input: LogicalPlan): Query {
  return {
    version: PLAN_VERSION,
    root: { name: 'results', attributes: [] },
    plan: { kind: 'construct', input, result: ITEM },
  };
}

/** The streams from which a dependency's items come, through any number of the plan's operators. */
function originsOf({ stream }: Dependency, steps: readonly Step[]): Set<string> {
  const origins = new Set([stream]);
  for (const name of origins)
    for (const earlier of steps.find(({ output }) => output === name)?.dependencies ?? []) origins.add(earlier.stream);
  return origins;
}

/** A query names a dependency, or the stream that one comes from. */
function bindStreams(query: Query, step: Step, steps: readonly Step[]): Query {
  const { dependencies } = step;
  const bind = (scan: Scan): Scan => {
    const named = dependencies.filter(({ id }) => id === scan.stream).slice(0, 1);
    const fitting = named.length > 0 ? named : dependencies.filter((own) => originsOf(own, steps).has(scan.stream));
    if (fitting.length === 1) return { ...scan, stream: fitting[0].stream };
    throw new QueryError(
      `"${scan.stream}" is not one of the operator's dependencies.${suggest(
        scan.stream,
        dependencies.map(({ id }) => id),
      )}`,
      scan.at,
    );
  };
  const bound = mapStages(query, (stage) => (stage.kind === 'scan' ? bind(stage) : stage));
  const unread = dependencies.find((own) => !scansOf(bound.plan).some(({ stream }) => stream === own.stream));
  return unread ? failAt(unread, `the query doesn't read "${unread.id}".`) : bound;
}

function compileAction(step: Step, steps: readonly Step[], library: PluginLibrary): Query {
  const { action, dependencies, codebases } = step;
  const manifests = codebases.map((codebase) =>
    findPlugin(library, codebase.text, (message) => failAt(codebase, message)),
  );
  const scans = dependencies.map(({ stream, line }): Scan => ({ kind: 'scan', stream, at: { line, column: 1 } }));
  switch (action.kind) {
    case 'built-in':
      return passing(scans[0]);
    case 'hop':
      return passing({ ...action, input: scans[0] });
    case 'external':
      return passing(compileExternal(step, action, manifests[0], scans));
    case 'query':
      return bindStreams(
        compileQuery(action.text, manifests.length > 0 ? () => manifests : library, action.textLine),
        step,
        steps,
      );
  }
}

/** Throws an InputError, or a QueryError whose line is one of the plan. */
export function compileStep(step: Step, steps: readonly Step[], library: PluginLibrary): Query {
  const query = compileAction(step, steps, library);
  for (const { dtd, stream, id } of step.dependencies) {
    try {
      if (dtd !== undefined) requireKnownPaths(query, schemaOfDtd(dtd, `the DTD of "${id}"`), stream);
    } catch (error) {
      throw error instanceof InputError ? failAt(step, error.message) : error;
    }
  }
  return query;
}
