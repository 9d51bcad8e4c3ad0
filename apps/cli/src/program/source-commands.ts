import { Option, type Command } from 'commander';
import { commaList, named, notNegative, positive, repeatable, whole } from '../option-values.js';
import { addClientGroup, lazy } from './add-command.js';
import { onceOptions } from './connector-options.js';
import { privateOptions } from './privacy-options.js';

const GCN = 'add gcn --preset gcn --user CLIENT_ID --topic gcn.notices.swift.bat.guano';

/** Groups the options of one type of source under a heading, and makes them conflict with the other types. */
function only(heading: string, others: string[], options: Option[]): Option[] {
  return options.map((option) => option.conflicts(others).helpGroup(heading));
}

function sourceOptions(): Option[] {
  return [
    ...only(
      'Kafka:',
      ['postgres', 'folder'],
      [
        new Option('--preset <name>', 'the settings of gcn, hopskotch, ztf or rubin'),
        new Option('--broker <host:port>', 'a broker to start from').argParser(commaList),
        new Option('--topic <name>', 'a topic; * stands for any characters').argParser(commaList),
        new Option('--from <where>', 'where to begin (default: now)').choices(['start', 'now']),
        new Option('--tls', 'connect with TLS'),
        new Option('--mechanism <name>', 'plain, scram-sha-256, scram-sha-512 or oauthbearer'),
        new Option('--user <name>', "the user, or OAuth's client id"),
        new Option('--token-url <url>', "OAuth's token endpoint"),
        new Option('--scope <scope>', "OAuth's scope"),
        new Option('--registry <url>', 'the schema registry for framed Avro'),
      ],
    ),
    ...only(
      'Postgres:',
      ['folder'],
      [
        new Option('--postgres <url>', 'the database, as postgres://USER@HOST/DATABASE'),
        new Option('--table <name>', 'the table or view to read'),
        new Option('--query <sql>', 'a query to read instead'),
        new Option('--follow <column>', 'keep reading as this column grows'),
        new Option('--poll-seconds <n>', 'how often to look for new rows (default: 5)').argParser(positive),
        new Option('--end', 'end the stream after reading once'),
      ],
    ),
    ...only(
      'Folder:',
      ['postgres'],
      [
        new Option('--folder <path>', 'the folder to watch, as the peer sees it'),
        new Option('--pattern <name>', 'the files to take; * stands for any characters'),
        new Option('--settle-seconds <n>', 'how long a file must stay as it is (default: 2)').argParser(notNegative),
      ],
    ),
    new Option(
      '--password-file <file>',
      'holds the password or client secret; or set STARGLOBE_SOURCE_PASSWORD',
    ).conflicts('folder'),
    new Option('--ca <file>', 'trust these certificate authorities').conflicts('folder'),
    new Option('--read <option=value>', 'a read option, such as format=csv')
      .argParser(repeatable(named(String)))
      .conflicts('postgres'),
    new Option('--stream <name>', "the stream to feed (default: the source's name)"),
    ...privateOptions('its stream'),
    new Option('--peer <id>', 'the peer that runs it'),
    ...onceOptions('item'),
  ];
}

export function addSourceCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/source.js')> => import('../commands/source.js');
  const add = addClientGroup(program, 'source', 'Feed streams from Kafka topics, Postgres and folders', GCN);
  add(
    'add <name>',
    'Add a source, or give one new settings',
    [
      GCN,
      'add log --postgres postgres://reader@db/survey --table detections --follow id',
      'add night --folder /data/incoming --pattern "*.fits"',
    ],
    sourceOptions(),
  ).action(lazy(load, 'add'));
  add('list', 'List them, with their states and counts', 'list').action(lazy(load, 'list'));
  add('show <name>', "Show a source's settings, state and counts", 'show gcn').action(lazy(load, 'show'));
  add('remove <name>', 'Remove a source; its stream stays', 'remove gcn').action(lazy(load, 'remove'));
  add(
    'rejects <stream>',
    "List what a stream's sources could not read",
    ['rejects gcn', 'rejects gcn --number 3 > message'],
    [new Option('--number <n>', 'print this message as it came').argParser(whole(1))],
  ).action(lazy(load, 'rejects'));
}
