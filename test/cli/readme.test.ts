import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { starglobe } from '../support/command.js';

test.each(['README.md', 'docs/sql.md', 'docs/joins.md'])('the example in %s prints what it shows', (page) => {
  const [, command, output] = /```console\n\$ ((?:.*\\\n)*.*)\n([^`]*)```/.exec(readFileSync(page, 'utf8'))!;
  expect(execSync(command.replace('npx starglobe', 'node bin/starglobe.js'), { encoding: 'utf8' })).toBe(output);
});

test('the demo shows the results that run gives on the same photons', async () => {
  const { status, stdout } = await starglobe(['demo', '--port', '0', '--count', '300', '--rate', '1000']);
  const results = (
    await starglobe(['run', 'examples/vela/vela.xq', '--stream', 'photons=examples/photons.xml'])
  ).stdout.match(/<vela_photon>.*/g)!;
  expect(status).toBe(0);
  expect(stdout).toContain(`#100   ${results[99]}\n`);
  expect(stdout).toMatch(new RegExp(`^vela +installed +${results.length}$`, 'm'));
});
