import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { IDS, votable, VIZIER_TABLE } from '../formats/support/table-files.js';
import { scratchFolder, starglobe } from '../support/command.js';

const folder = scratchFolder();

function file(name: string, content: string): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

test.each([
  ...['astropy-tabledata.vot', 'astropy-binary.vot', 'stilts-binary2.vot', 'spaces.ecsv'].map(
    (name) => [name, () => `test/fixtures/tables/${name}`] as const,
  ),
  ['an ASCII table', () => 'test/fixtures/fits/ascii.fits'] as const,
  ["VizieR's TSV", () => file('ids.tsv', `id\tDE\n\tdeg\n---\t---\n${IDS[0]}\t1\n${IDS[1]}\t2\n`)] as const,
])('ids that differ in their last digit stay distinct in %s', async (_, path) => {
  const query = `for $r in stream("s") where $r/id > 0 return <r>{$r/id}<same>{$r/id = ${IDS[1]}}</same></r>`;
  const { stdout } = await starglobe(['run', '-e', query, '--stream', `s=${path()}`, '--format', 'csv']);
  expect(stdout).toBe(`id,same\n${IDS[0]},false\n${IDS[1]},true\n`);
});

test('describe shows units and UCDs', async () => {
  expect((await starglobe(['describe', file('a.tsv', VIZIER_TABLE)])).stdout.split('\n')).toEqual([
    'Looked at 2 items.',
    'PATH  TYPE    UNIT  UCD                PRESENT  SAMPLES',
    'Name  text          meta.id;meta.main  all      Vela, Crab',
    'DE    number  deg   pos.eq.dec         all      -45.2, +22.0',
    '',
  ]);
});

test('describe shows the columns of a table without rows', async () => {
  const content = votable(
    '<TABLE><FIELD name="flux" datatype="float" arraysize="*" unit="Jy" ucd="phot.flux"/></TABLE>',
  );
  expect((await starglobe(['describe', file('a.xml', content)])).stdout).toMatch(
    /^Looked at 0 items.\n.*\nflux +float32\[\] +Jy +phot.flux +0\n$/,
  );
});
