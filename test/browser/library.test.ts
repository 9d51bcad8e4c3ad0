import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serve, type Api } from '../support/api.js';
import { scratchFolder, starglobe } from '../support/command.js';
import { button, card, open, sees } from './support/browser.js';

const folder = scratchFolder();
let api: Api;

beforeAll(async () => ({ api } = await serve(scratchFolder(), ['--allow-folder', folder])));

test('a catalogue and a region are uploaded and listed, and the sky plot draws the region', async () => {
  const page = await open(api.url, 'library/catalogs');
  const upload = async (name: string, text: string) => {
    await page.getByText(/^The hub has no \w+ yet$/).waitFor();
    await page.getByLabel('Name').fill(name);
    await page.getByLabel(/^File/).setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
    await button(page, 'Upload').click();
  };
  await upload('watched', 'name,ra,dec\nVela,128.8,-45.2\nCrab,83.6,22.0\n');
  await sees(page.getByRole('table'), /watched\s+1\s+2\s+name, ra, dec.*all/s);
  await page.getByRole('link', { name: 'Regions' }).click();
  await page.getByText('The hub has no region yet').waitFor();
  await page.getByLabel('Privacy').selectOption('private');
  await upload('diamond', '0/4');
  await sees(page.getByRole('table'), /diamond\s+1\s+moc\s+3,438 deg².*its owner private/s);

  await api.ok('PUT', '/v1/streams/s', {});
  await api.subscribe('for $s in stream("s")[sky:in-region(ra, dec, "diamond")] return $s');
  await api.publish('s', '{"ra": 350, "dec": 20}');
  await page.getByRole('link', { name: 'Results' }).click();
  const plot = page.getByRole('img', { name: '1 result on the sky' });
  const [x, y] = (await plot.locator('.newest').getAttribute('d'))!.match(/[\d.]+/g)!.map(Number);
  const covers = (point: object) => plot.locator('.region').evaluate((path, at) => path.isPointInFill(at), point);
  expect([await covers({ x, y }), await covers({ x, y: 0 })]).toEqual([true, false]);
});

test('a plugin is published, and gets its reference page and log', async () => {
  const sources = join(folder, 'mine');
  const file = join(folder, 'mine.tgz');
  await starglobe(['plugin', 'new', sources]);
  await starglobe(['plugin', 'pack', sources, '--out', file]);
  const page = await open(api.url, 'library');
  await page.getByLabel('Package').setInputFiles(file);
  await button(page, 'Publish').click();
  await sees(page.locator('.reference'), /^mine@.*ext:/s);
  await sees(page.getByRole('region', { name: /^Log of mine@/ }), 'It has logged nothing');
});

test('a source is added, shows what it has set aside, and is removed', async () => {
  writeFileSync(join(folder, 'good.ndjson'), '{"n": 1}\n{"n": 2}\n');
  writeFileSync(join(folder, 'torn.ndjson'), '{"n": <b>');
  const page = await open(api.url, 'library/sources');
  await page.getByLabel('Name').fill('drop');
  await page
    .getByLabel('Settings')
    .fill(JSON.stringify({ type: 'folder', path: folder, pattern: '*.ndjson', settleSeconds: 0 }));
  await button(page, 'Add').click();
  await sees(page.getByRole('table', { name: 'Sources' }), /drop\s+folder\s+drop\s+running\s+2\s+1\s/);
  await page.getByRole('link', { name: '1', exact: true }).click();
  await sees(page.getByRole('table', { name: 'Rejects' }), /torn\.ndjson/);
  page.once('dialog', (dialog) => dialog.accept());
  await button(page, 'Remove drop').click();
  await sees(card(page, 'Sources'), 'The hub has no source yet');
});
