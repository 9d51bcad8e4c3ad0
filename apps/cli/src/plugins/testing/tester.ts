import { suggest } from '#common';
import { labelOf, pluginsOf, QueryError, scansOf, withTiming, type Query } from '#plan';
import { compileQuery } from '#query';
import type { Plugin } from '#sandbox';
import { usageError } from '../../exit.js';
import { inQuery } from '../../files/query-files.js';
import { LocalPlugins } from '../local-plugins.js';
import type { SandboxOptions } from '../sandbox-settings.js';
import { compareResults, compareWarnings } from './compare.js';
import { play } from './play.js';
import type { TestCase } from './read-cases.js';

const LOST_STATE = [
  'It passes in one go, but not with restarts from a checkpoint, as when it moves to another peer.',
  "A plugin's variables are lost then: what an operator remembers belongs in its `state`.",
];

interface PreparedCase extends TestCase {
  readonly compiled: Query;
}

/** Runs the cases of one plugin. */
export class Tester {
  readonly #plugins: LocalPlugins;
  /** The second run of a case uses these, which print no log lines, since it would repeat those of the first run. */
  readonly #silentPlugins: LocalPlugins;

  constructor(
    private readonly plugin: Plugin,
    options: SandboxOptions,
  ) {
    // With several workers, what a faulty plugin gives would depend on which of them takes an item.
    const settings = { ...options, pluginWorkers: 1 };
    this.#plugins = new LocalPlugins([plugin], settings);
    this.#silentPlugins = new LocalPlugins([plugin], settings, () => {});
  }

  /** Compiles a case's query. Throws if it doesn't compile, or doesn't fit the case's streams or the plugin. */
  prepare(own: TestCase): PreparedCase {
    const { manifest } = this.plugin;
    const names = Object.keys(own.streams);
    const query = inQuery({ origin: `${own.path}, the query`, stem: own.name, text: own.query }, () => {
      const compiled = compileQuery(own.query, this.#plugins.library);
      const stray = scansOf(compiled.plan).find(({ stream }) => !names.includes(stream));
      if (stray)
        throw new QueryError(`The case has no stream "${stray.stream}".${suggest(stray.stream, names)}`, stray.at);
      return withTiming(compiled, () => ({}));
    });
    const unread = names.find((name) => !scansOf(query.plan).some(({ stream }) => stream === name));
    if (unread !== undefined) throw usageError(`${own.path}: the query doesn't read the stream "${unread}".`);
    if (!pluginsOf([query]).includes(manifest.hash))
      throw usageError(`${own.path}: the query calls nothing of ${labelOf(manifest)}.`);
    return { ...own, compiled: query };
  }

  /** Runs a case, and returns lines that say why it fails, or no lines if it passes. */
  async faultsOf({ compiled, streams, results, tolerance, warnings }: PreparedCase): Promise<string[]> {
    const whole = await play(compiled, streams, this.#plugins, 'whole').catch((error: Error) => error);
    if (whole instanceof Error) return [whole.message];
    const faults = [...compareWarnings(warnings, whole.warnings), ...compareResults(results, whole.results, tolerance)];
    if (faults.length > 0) return faults;

    const resumed = await play(compiled, streams, this.#silentPlugins, 'with restarts').catch((error: Error) => error);
    const changes =
      resumed instanceof Error
        ? [resumed.message]
        : [...compareWarnings(warnings, resumed.warnings), ...compareResults(whole.results, resumed.results, 0)];
    return changes.length > 0 ? [...LOST_STATE, ...changes] : [];
  }
}
