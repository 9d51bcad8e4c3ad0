import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fill } from '../formats/support/avro-files.js';
import { scratchFolder, starglobe } from '../support/command.js';

const nights = scratchFolder();
const links = scratchFolder();
const queries = scratchFolder();

test('a column that a later file spells in another case is refused, unless the query reads both', async () => {
  writeFileSync(join(nights, '1.csv'), 'ra,Bmag,bmag\n1,2,3\n');
  writeFileSync(join(nights, '2.csv'), 'ra,bmag,Bmag\n4,5,6\n');
  writeFileSync(join(nights, '3.csv'), 'RA,Bmag,bmag\n7,8,9\n');
  const run = (query: string) => starglobe(['run', '-e', query, '--stream', `s=${nights}`]);
  expect(await run('stream("s")[Bmag < bmag]/ra')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: .*some items have "RA" in place of "ra"/),
  });
  for (const query of ['SELECT ra FROM s', 'for $p in stream("s") return <r><ra>{data(($p/ra, $p/RA))}</ra></r>']) {
    const { status, stdout } = await run(query);
    expect([status, stdout.match(/\d/g)?.slice(-3)]).toEqual([0, ['1', '4', '7']]);
  }
  expect((await run('stream("s")[Bmag < bmag]/bmag')).stderr).toBe('');
});

test('an attribute and an element are not two spellings of one name', async () => {
  const stream = `s=${fill(scratchFolder(), { 'a.xml': '<r><p value="1"/><p><Value>2</Value></p></r>' })}`;
  const { status, stderr } = await starglobe(['run', '-e', 'SELECT @value FROM s', '--stream', stream]);
  expect([status, stderr]).toEqual([0, '']);
});

test('a broken link is not called missing', async () => {
  symlinkSync('gone.csv', join(links, 'latest.csv'));
  expect((await starglobe(['run', join(links, 'latest.csv')])).stderr).toContain('this is a link to gone.csv');
  for (const path of [links, join(links, 'latest.csv')])
    expect(await starglobe(['run', '-e', 'stream("s")', '--stream', `s=${path}`])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('latest.csv: this is a link to gone.csv'),
    });
});

test.each([
  ['q.xq', '(: Hard ones :)\ncount(stream("photons")[en >= 1.3])\n'],
  ['q.sql', '-- Hard ones\nSELECT count(*) AS value\nFROM photons WHERE en >= 1.3\n'],
])('%s may have a byte order mark and CR LF', async (name, text) => {
  writeFileSync(join(queries, name), `\ufeff${text.replaceAll('\n', '\r\n')}`);
  const args = ['run', join(queries, name), '--stream', 'photons=-', '--format', 'csv'];
  expect(await starglobe(args, 'en\n1\n1.3\n2\n')).toEqual({ status: 0, stdout: 'value\n2\n', stderr: '' });
});
