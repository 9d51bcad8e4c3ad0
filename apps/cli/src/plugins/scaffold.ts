import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { SDK_VERSION } from '#sdk';
import { usageError } from '../exit.js';
import { PACKAGE_ROOT } from '../package-files.js';

const TEMPLATE = { folder: 'examples/plugin-template', files: ['src/index.ts', 'test/wavelength.json'] };
/** The plugin's name in the template. A folder whose name has no Latin letter or digit gets it too. */
const DEFAULT_NAME = 'my-plugin';
const NAME_CHARACTERS_MAX = 128;
const SDK_TYPES = 'starglobe-sdk.d.ts';

const TSCONFIG = {
  compilerOptions: {
    target: 'es2023',
    lib: ['es2023'],
    module: 'preserve',
    types: [],
    strict: true,
    noEmit: true,
    paths: { 'starglobe/sdk': [`./${SDK_TYPES}`] },
  },
  include: ['src', SDK_TYPES],
};

/** The sandbox has a console, though neither Node's types nor a browser's describe it. */
const CONSOLE_TYPES = `declare global {
    const console: Record<'log' | 'info' | 'debug' | 'warn' | 'error', (...values: unknown[]) => void>;
}
`;

function packageNameOf(folder: string): string {
  const plain = basename(resolve(folder)).normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  return (plain.match(/[a-z0-9]+/g)?.join('-') ?? DEFAULT_NAME).slice(0, NAME_CHARACTERS_MAX);
}

function filesOf(name: string): Record<string, string> {
  const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
  const read = (...path: string[]): string => readFileSync(join(PACKAGE_ROOT, ...path), 'utf8');
  return {
    'package.json': json({
      name,
      version: '0.1.0',
      description: "A photon's wavelength.",
      main: 'src/index.ts',
      starglobe: { sdk: `^${SDK_VERSION}` },
    }),
    'tsconfig.json': json(TSCONFIG),
    // npm leaves files of this name out of a package, so the template can't hold it.
    '.gitignore': 'node_modules/\n*.tgz\n',
    [SDK_TYPES]: read('dist/sdk/index.d.ts') + CONSOLE_TYPES,
    ...Object.fromEntries(
      TEMPLATE.files.map((path) => [path, read(TEMPLATE.folder, path).replaceAll(DEFAULT_NAME, name)]),
    ),
  };
}

/** Writes a plugin that works as it is, and returns its name. */
export function scaffold(folder: string): string {
  if (folder === '') throw usageError("Give the plugin's folder a name.");
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0))
    throw usageError(`${folder} is there already, and is no empty folder. Choose another name.`);
  const name = packageNameOf(folder);
  for (const [path, text] of Object.entries(filesOf(name))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return name;
}
