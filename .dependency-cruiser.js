const { existsSync, readdirSync, readFileSync } = require('node:fs');

/*
 * Holds the layers of the code. Imports of types count like any others, and `#name` imports resolve to the build, so run
 * this after one. A layers.json has rows of names from the bottom up: a part may import only the parts in earlier rows.
 */

function forbid(name, from, to) {
  return { name, severity: 'error', from, to };
}

/** The rules of one layers.json, whose names are the files and folders directly in `folder`. */
function layerRules(file, folder, importedFrom = folder) {
  const rows = JSON.parse(readFileSync(file, 'utf8'));
  const parts = (parent, names) => `^${parent}/(?:${names.join('|')})[/.]`;
  const listed = forbid(`add-this-part-to-${file}`, { path: `^${folder}/`, pathNot: parts(folder, rows.flat()) }, {});
  const downward = rows.flatMap((row, level) =>
    row.map((name) =>
      forbid(
        `${name}-imports-only-earlier-rows-of-${file}`,
        { path: parts(folder, [name]) },
        { path: `^${importedFrom}/`, pathNot: parts(importedFrom, [name, ...rows.slice(0, level).flat()]) },
      ),
    ),
  );
  return [listed, ...downward];
}

function hasFolders(path) {
  return existsSync(path) && readdirSync(path, { withFileTypes: true }).some((entry) => entry.isDirectory());
}

const packagesWithFolders = ['apps', 'libs']
  .flatMap((parent) => readdirSync(parent).map((name) => `${parent}/${name}`))
  .filter((home) => hasFolders(`${home}/src`));

module.exports = {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    // A plugin gets the SDK from its bundler.
    forbid('resolvable', {}, { couldNotResolve: true, pathNot: '^starglobe/sdk$' }),
    ...layerRules('libs/layers.json', 'libs', 'dist/libs'),
    ...packagesWithFolders.flatMap((home) => layerRules(`${home}/layers.json`, `${home}/src`)),
    forbid('libs-import-no-app', { path: '^libs/' }, { path: '^apps/' }),
    forbid(
      'libs-import-no-nest',
      { path: '^libs/', pathNot: '^libs/kafka/src/nest/' },
      { path: 'node_modules/@nestjs/' },
    ),
    forbid(
      'only-the-cli-imports-other-apps',
      { path: '^apps/([^/]+)/', pathNot: '^apps/(cli|monitor)/' },
      { path: '^apps/', pathNot: '^apps/$1/' },
    ),
    forbid('libs-are-imported-by-name', { path: '^((?:apps|libs)/[^/]+)/' }, { path: '^libs/', pathNot: '^$1/' }),
    // It takes the types of the REST answers from the gateway's schemas, so that the two can't drift apart.
    forbid(
      'the-monitor-imports-only-types-of-other-code',
      { path: '^apps/monitor/' },
      { path: '^(?:dist/libs|apps)/', pathNot: '^apps/monitor/', dependencyTypesNot: ['type-only'] },
    ),
    // One benchmark times kafkajs itself.
    forbid(
      'only-libs/kafka-imports-kafkajs',
      { pathNot: ['^libs/kafka/', '^bench/kafka/ceiling'] },
      { path: 'node_modules/kafkajs/' },
    ),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: '^dist/|node_modules' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['require', 'node', 'default'] },
  },
};
