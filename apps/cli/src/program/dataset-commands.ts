import type { Command } from 'commander';
import type { DatasetKind } from '#plan';
import { addClientGroup, lazy } from './add-command.js';
import { privacyOptions, privateOptions } from './privacy-options.js';

const ABOUT: Record<DatasetKind, { summary: string; file: string; name: string; path: string }> = {
  catalog: {
    summary: 'Keep catalogues and watchlists on a hub, for cross-matching',
    file: 'a table',
    name: 'watchlist',
    path: 'examples/sky/watchlist.csv',
  },
  region: {
    summary: 'Keep parts of the sky on a hub',
    file: 'a MOC or a HEALPix probability map',
    name: 'survey',
    path: 'examples/sky/survey.moc',
  },
};

export function addDatasetCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/datasets.js')> => import('../commands/datasets.js');
  for (const kind of ['catalog', 'region'] as const) {
    const { summary, file, name, path } = ABOUT[kind];
    const add = addClientGroup(program, kind, summary, `upload ${name} ${path}`);
    add(
      'upload <name> <path>',
      `Upload ${file}, as a new version if the name is taken`,
      `upload ${name} ${path}`,
      privateOptions(),
    ).action(lazy(load, 'upload', kind));
    add('list', 'List them, with their versions', 'list').action(lazy(load, 'list', kind));
    add('set <name>', 'Say who may read one', `set ${name} --private`, privacyOptions()).action(
      lazy(load, 'set', kind),
    );
    add('delete <name>', 'Delete one that no subscription reads', `delete ${name}`).action(lazy(load, 'remove', kind));
  }
}
