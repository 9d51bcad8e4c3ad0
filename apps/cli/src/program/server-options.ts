import { Option } from 'commander';
import { CONNECTIONS_MAX, DEFAULT_HOST, DEFAULT_PORT, OPTIMIZER_DEFAULTS } from '../defaults.js';
import { commaList, folder, folderAddress, hashes, repeatable, whole } from '../option-values.js';

/* The options of a hub's roles, which are shared by all commands that start a role. */

export function portOption(): Option {
  return new Option('--port <n>', 'the port to listen on; 0 picks a free one')
    .argParser(whole(0, 65_535))
    .default(DEFAULT_PORT);
}

export function codebaseOption(): Option {
  return new Option(
    '--allow-codebase <url>',
    'let plans fetch packages from below this file: or http(s): address',
  ).argParser(repeatable(folderAddress));
}

export function schemasOption(): Option {
  return new Option('--schemas <dir|url>', 'the folder or registry with the schemas of Confluent-framed Avro').env(
    'STARGLOBE_SCHEMAS',
  );
}

export function memoryOption(): Option {
  return new Option(
    '--memory-megabytes <n>',
    "the memory that this process may use, from 512 (default: half of the machine's)",
  )
    .env('STARGLOBE_MEMORY_MEGABYTES')
    .argParser(whole(512));
}

export function gatewayOptions(): Option[] {
  return [
    portOption(),
    new Option('--host <host>', 'the address to listen on; any but loopback needs a token').default(DEFAULT_HOST),
    new Option('--token <token>', "the operator's token, which may do everything").env('STARGLOBE_TOKEN'),
    new Option('--max-connections <n>', `the most open connections (default: ${CONNECTIONS_MAX})`).argParser(whole(1)),
    codebaseOption(),
    schemasOption(),
    memoryOption(),
  ];
}

export function folderOption(): Option {
  return new Option('--allow-folder <dir>', 'let sources watch this folder, and those below it').argParser(
    repeatable(folder),
  );
}

export function optimizerOptions(): Option[] {
  const { retentionSeconds, retentionBytes } = OPTIMIZER_DEFAULTS;
  return [
    new Option(
      '--retention-seconds <n>',
      'how long results are kept, and the items of a stream that states no retention',
    )
      .env('STARGLOBE_RETENTION_SECONDS')
      .argParser(whole(1, 2 ** 40))
      .default(retentionSeconds),
    new Option('--retention-bytes <n>', 'how much of them is kept, for each subscription or partition')
      .env('STARGLOBE_RETENTION_BYTES')
      .argParser(whole(1))
      .default(retentionBytes),
    new Option('--allow-private-targets', 'let webhooks and sources connect to all loopback and private addresses'),
    new Option('--allow-target <range>', 'let them connect to these, such as 10.1.0.0/16').argParser(
      repeatable(String),
    ),
    new Option('--smtp <url>', 'the mail server, as smtp://HOST:587 or smtps://USER:PASSWORD@HOST').env(
      'STARGLOBE_SMTP',
    ),
    new Option('--mail-from <address>', 'the sender of e-mail').env('STARGLOBE_MAIL_FROM'),
    new Option(
      '--allow-mail <domains>',
      'the domains or addresses that users may mail, such as example.org,*.example.org',
    )
      .env('STARGLOBE_ALLOW_MAIL')
      .argParser(commaList),
  ];
}

/** These options have no defaults here, since the sandbox has its own. */
export function sandboxOptions(): Option[] {
  return [
    new Option('--plugin-seconds <n>', 'how long a plugin may take for one item (default: 10)')
      .env('STARGLOBE_PLUGIN_SECONDS')
      .argParser(whole(1, 86_400)),
    new Option('--plugin-megabytes <n>', "the memory of each of a plugin's workers (default: 512)")
      .env('STARGLOBE_PLUGIN_MEGABYTES')
      .argParser(whole(32, 2048)),
    new Option('--plugin-workers <n>', "a plugin's workers on one peer (default: the cores, up to 8)")
      .env('STARGLOBE_PLUGIN_WORKERS')
      .argParser(whole(1, 32)),
    new Option('--trust-plugin <hashes>', 'run these plugins natively, without the sandbox; separate hashes by commas')
      .env('STARGLOBE_TRUSTED_PLUGINS')
      .argParser(hashes),
  ];
}
