import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import ts from 'typescript';
import { starglobe } from '../support/command.js';

const FOLDERS = readdirSync('plugins').map((name) => `plugins/${name}`);

test.concurrent.each(FOLDERS)('%s passes its cases', async (folder) => {
  const { status, stdout, stderr } = await starglobe(['plugin', 'test', folder]);
  expect(stdout + stderr).toMatch(/^(?:ok .*\n)+\d+ passed\.\n$/);
  expect(status).toBe(0);
});

test.concurrent.each(FOLDERS.map((folder) => [folder, folder]))(
  'the page is as "starglobe plugin show %s > %s/README.md" writes it',
  async (folder) => {
    const { stdout } = await starglobe(['plugin', 'show', folder]);
    expect(readFileSync(join(folder, 'README.md'), 'utf8')).toBe(stdout);
  },
);

test.each(FOLDERS)('%s imports only the SDK and its own files', (folder) => {
  const sources = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) =>
    /\.[cm]?[jt]s$/.test(path),
  );
  const foreign = sources.flatMap((path) =>
    ts
      .preProcessFile(readFileSync(join(folder, path), 'utf8'), true, true)
      .importedFiles.map(({ fileName }) => fileName)
      .filter(
        (name) => !(name.startsWith('.') && resolve(folder, dirname(path), name).startsWith(resolve(folder) + sep)),
      ),
  );
  expect(new Set(foreign)).toEqual(new Set(['starglobe/sdk']));
});
