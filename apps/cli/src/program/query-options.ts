import { Option } from 'commander';
import { OUTPUT_FORMATS } from '#formats';
import { JOIN_ITEMS_MAX, PREFERENCES, STRATEGIES } from '#plan';
import { named, positive, repeatable, whole } from '../option-values.js';

/* The options that the commands for queries, plans and scenarios share. */

export function expressionOption(): Option {
  return new Option('-e, --expression <text>', "a query's text, instead of a file").argParser(repeatable(String));
}

export function formatOption(): Option {
  return new Option('--format <format>', "the results' format; by default xml, and csv for SQL").choices(
    OUTPUT_FORMATS,
  );
}

export function pluginOption(): Option {
  return new Option('--plugin <path>', "a plugin's folder or package").argParser(repeatable(String));
}

export function strategyOption(): Option {
  return new Option('--strategy <strategy>', 'how routes are chosen').choices(STRATEGIES);
}

export function routeOptions(): Option[] {
  return [
    new Option('--peer <id>', "the subscriber's peer; without it, the stream's"),
    strategyOption(),
    preferOption(),
  ];
}

export function preferOption(): Option {
  return new Option('--prefer <what>', "spread heavy plugins' work over other peers, or keep traffic low").choices(
    PREFERENCES,
  );
}

export function fromOption(): Option {
  return new Option('--from <where>', 'replay what is stored first, or take only new items')
    .choices(['start', 'now'])
    .default('now');
}

export function joinItemsOption(): Option {
  return new Option('--join-items <n>', 'the most items that each join may hold').argParser(whole(1, JOIN_ITEMS_MAX));
}

export function retentionOptions(): Option[] {
  return [
    new Option('--retention-seconds <n>', 'how long its results are kept').argParser(whole(1)),
    new Option('--retention-bytes <n>', 'how much of its results is kept').argParser(whole(1)),
  ];
}

export function setOption(): Option {
  return new Option('--set <key=value>', 'fill the placeholder @KEY@').argParser(repeatable(named(String)));
}

export function rateOption(): Option {
  return new Option('--rate <n>', 'items a second').argParser(positive);
}
