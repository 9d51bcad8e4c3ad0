import type { Block } from './markdown.js';

const SLOW = 'takes long; SLOW_EXAMPLES=1 runs it';

/** The blocks that are not run: each one's page, a phrase that only it has there, and the reason. */
export const EXEMPT = [
  ['README.md', 'npm run demo', 'installs; test/cli/demo.test.ts runs the demo'],
  ['README.md', 'events_vela.fits', 'needs a download'],
  ['README.md', 'example:sed', 'test/cli/sed-example.test.ts runs it'],
  ['README.md', 'example:alerter', 'test/cli/alert-examples.test.ts runs both'],
  ['README.md', 'npm pack', 'installs; test/package does it'],
  ['docs/delivery.md', 'kcat', 'needs Kafka'],
  ['docs/operating.md', 'docker compose', 'needs Docker'],
  ['docs/operating.md', 'starglobe restore', 'needs a cluster; test/cluster/restore.test.ts runs it'],
  ['docs/optimizer.md', 'scenario generate', SLOW],
  ['docs/performance.md', 'scenario generate', SLOW],
  ['docs/plans.md', '--allow-codebase', "names the operator's own host"],
  ['docs/plugins.md', 'defineOperator', 'is part of a plugin, which test/docs/plugin-reference.test.ts builds'],
  ['docs/plugins.md', 'defineAggregate', 'likewise'],
  ['docs/sources.md', '--preset gcn', 'needs GCN credentials'],
  ['docs/sources.md', '--postgres', "needs the reader's database"],
  ['docs/sources.md', '--allow-folder', SLOW],
  ['examples/alerter/README.md', 'npm ci', 'test/cli/alert-examples.test.ts runs it'],
  ['examples/sed/README.md', 'npm ci', 'test/cli/sed-example.test.ts runs it'],
  ['examples/sed/README.md', '--stream objects', 'likewise'],
  ['examples/sed/README.md', 'ext:classifySed', 'likewise'],
  ['examples/sky-maps/README.md', 'npm ci', 'test/cli/alert-examples.test.ts runs it'],
];

/** Blocks of these only show something, unless the reader is told to save them. */
const DISPLAYS = ['text', 'csv', 'json'];

export const isRun = ({ place, language, text, file }: Block) =>
  (file !== undefined || !DISPLAYS.includes(language)) &&
  !EXEMPT.some(
    ([page, phrase, reason]) =>
      place.startsWith(`${page}:`) && text.includes(phrase) && !(reason === SLOW && process.env.SLOW_EXAMPLES),
  );
