import { execFile } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { serve } from '../support/api.js';
import { scratchFolder, starglobe } from '../support/command.js';

const BLOCK = /(?:(Save this as|Add this to)\s+`([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```/gms;
const COMMAND = /^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)/gm;

/** "…" stands for the rest of a line. */
function patternOf(output: string) {
  return new RegExp(`^${output.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll('…', '.+')}$`);
}

test("the tutorial's files and commands give what it shows, and its code type-checks", async () => {
  const cwd = scratchFolder();
  const hub = serve(scratchFolder());
  const shell = async (command: string, url = '') => {
    const script = `starglobe() { "$NODE" "$BIN" "$@"; }\n${command} 2>&1 || echo "exit status $?"`;
    const env = {
      PATH: process.env.PATH,
      NODE: process.execPath,
      BIN: resolve('bin/starglobe.js'),
      STARGLOBE_URL: url,
    };
    return (await promisify(execFile)('sh', ['-c', script], { cwd, env })).stdout;
  };
  const page = readFileSync('docs/plugin-tutorial.md', 'utf8');
  let commands = 0;
  for (const { 1: verb, 2: path, 3: language, 4: text, index } of page.matchAll(BLOCK)) {
    if (verb) {
      (verb === 'Save this as' ? writeFileSync : appendFileSync)(join(cwd, path), text);
      continue;
    }
    expect(language).toBe('console');
    const url = index > page.indexOf('`starglobe serve`') ? (await hub).api.url : undefined;
    for (const [, command, output] of text.matchAll(COMMAND)) {
      expect(await shell(command, url)).toMatch(patternOf(output));
      commands++;
    }
  }
  expect(commands).toBe(page.match(/^\$ /gm)!.length);
  expect(await shell(`"$NODE" "${resolve('node_modules/typescript/bin/tsc')}" -p xray`)).toBe('');
});

test("the reference's examples type-check, also into declaration files, and do what they say", async () => {
  const folder = join(scratchFolder(), 'examples');
  const blocks = [...readFileSync('docs/plugins.md', 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);
  await starglobe(['plugin', 'new', folder]);
  const head = "import { defineAggregate, defineOperator } from 'starglobe/sdk';\n";
  writeFileSync(join(folder, 'src/index.ts'), head + blocks.join(''));
  await promisify(execFile)(process.execPath, [
    resolve('node_modules/typescript/bin/tsc'),
    '-p',
    folder,
    '--declaration',
  ]);

  const times = Array.from({ length: 25_000 }, (_, i) => (i * 7919) % 25_000);
  writeFileSync(join(folder, 'a.csv'), 'time\n5\n70\n200\n');
  writeFileSync(join(folder, 'b.csv'), 'time\n59\n130\n239\n');
  writeFileSync(join(folder, 'c.csv'), `time\n${times.join('\n')}\n`);
  const streams = ['a', 'b', 'c'].flatMap((name) => ['--stream', `${name}=${join(folder, `${name}.csv`)}`]);
  const run = async (query: string) =>
    (await starglobe(['run', '--plugin', folder, '--format', 'csv', '-e', query, ...streams])).stdout;
  expect(await run('ext:both(stream("a"), stream("b"))')).toBe('minute\n0\n3\n');
  expect(await run('ext:span(stream("c")/time)')).toBe('first,last\n0,24999\n');
});
