import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { aboutFormat, OUTPUT_FORMATS } from '#formats';
import { FUNCTIONS } from '#functions';

const FOLDER = 'dist/monitor';

/** Collects the licences of the bundled packages, which must be shipped with the bundle. */
function licensesOf(inputs: readonly string[]): string {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders]
    .sort()
    .flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => /^licen[cs]e/i.test(name))
        .map((name) => `${folder.replace(/^.*node_modules\//, '')}\n\n${readFileSync(join(folder, name), 'utf8')}`),
    )
    .join('\n\n');
}

export async function bundleMonitor(): Promise<void> {
  const { metafile } = await build({
    entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((name) => `apps/monitor/src/${name}`),
    outdir: FOLDER,
    loader: { '.html': 'copy', '.svg': 'copy' },
    define: {
      FUNCTION_NAMES: JSON.stringify([...FUNCTIONS.keys()].filter((name) => !name.startsWith('sql:'))),
      FORMATS: JSON.stringify(OUTPUT_FORMATS.map((format) => ({ format, ...aboutFormat(format) }))),
    },
    target: ['chrome123', 'firefox120', 'safari17.5'],
    bundle: true,
    minify: true,
    legalComments: 'none',
    metafile: true,
    logLevel: 'warning',
  });
  writeFileSync(join(FOLDER, 'licenses.txt'), licensesOf(Object.keys(metafile.inputs)));
}
