import { execFile } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { serve } from '../support/api.js';
import { scratchFolder } from '../support/command.js';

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
