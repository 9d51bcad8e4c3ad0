import { Option, type Command } from 'commander';
import { whole } from '../option-values.js';
import { commandAdder, clientOptions, lazy } from './add-command.js';
import { expressionOption } from './query-options.js';

function queryOptions(): Option[] {
  return [expressionOption(), new Option('--id <id>', "take a subscription's query").conflicts('expression')];
}

export function addEvidenceCommands(program: Command): void {
  const add = commandAdder(program);
  add(
    'backtest [query]',
    'Run a query over stored items without subscribing, and show its pass rate and some results',
    'backtest examples/vela/vela.xq --items 100000 --sample 3',
    [
      ...queryOptions(),
      new Option(
        '--items <n>',
        'how many of the newest items to read (default: 10000; all for an aggregate or a join)',
      ).argParser(whole(1)),
      new Option('--sample <n>', 'how many results to show (default: 10)').argParser(whole(0)),
      ...clientOptions(),
    ],
  ).action(lazy(() => import('../commands/evidence.js'), 'backtest'));

  add(
    'why [query]',
    'Show which conditions of a query a stored item meets, with the values',
    ['why examples/vela/vela.xq --item 7', `why --id ID --where 'objectId = "ZTF25aaaaaaa"'`],
    [
      ...queryOptions(),
      new Option('--item <n>', "the item's position, from 1 (default: the newest)").argParser(whole(1)),
      new Option('--where <condition>', 'take the newest item that meets this, in WXQuery').conflicts('item'),
      new Option('--stream <name>', "which of a join's streams has the item"),
      new Option('--partition <n>', 'the partition that has the item').argParser(whole(0)),
      ...clientOptions(),
    ],
  ).action(lazy(() => import('../commands/evidence.js'), 'why'));
}
