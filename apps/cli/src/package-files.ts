import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The folder with package.json. The compiled file and the bundles all lie in dist/apps/cli/src. */
export const PACKAGE_ROOT = join(__dirname, '../../../..');

export function packageVersion(): string {
  return (JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8')) as { version: string }).version;
}
