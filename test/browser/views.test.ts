import type { Page } from 'playwright-core';
import { serve, type Api } from '../support/api.js';
import { eventually, scratchFolder } from '../support/command.js';
import { button, card, column, downloaded, lists, open, sees } from './support/browser.js';

let api: Api;

const lines = (items: object[]) => items.map((item) => `${JSON.stringify(item)}\n`).join('');
const stars = (fluxes: number[]) => lines(fluxes.map((flux) => ({ flux, colour: 'red' })));
const upTo = (count: number) => Array.from({ length: count }, (_, i) => i + 1);
const editor = (page: Page) => page.getByRole('textbox', { name: 'Query' });
const visit = (page: Page, view: string) => page.getByRole('navigation').getByRole('link', { name: view }).click();

async function write(page: Page, query: string) {
  await editor(page).press('Control+A');
  await page.keyboard.press('Delete');
  await page.keyboard.insertText(query);
}

/** The results of a query over these items, in a stream of their own. */
async function watch(stream: string, items: string, query: string) {
  await api.ok('PUT', `/v1/streams/${stream}`, { peer: '0' });
  await api.publish(stream, items);
  return open(api.url, `results/${await api.subscribe(query, { from: 'start' })}`);
}

beforeAll(async () => {
  ({ api } = await serve(scratchFolder(), ['--peers', '3']));
  await api.ok('PUT', '/v1/network/links/0/1', { bandwidth: 20_000 });
  await api.ok('PUT', '/v1/network/links/1/2', {});
  await api.ok('PUT', '/v1/streams/stars', { peer: '0' });
  await api.ok('PUT', '/v1/streams/stars/statistics?rate=1000&live=false', stars(upTo(1000)));
  await api.publish('stars', stars([1, 2]));
});

afterEach(async () => {
  for (const { id } of (await api.ok('GET', '/v1/subscriptions')).items)
    await api.ok('DELETE', `/v1/subscriptions/${id}`);
});

test('a query is written, mended and subscribed; its results arrive; and a second one reuses it', async () => {
  const page = await open(api.url, 'query');
  await write(page, 'for $s in stream("stars")\nwhere $s/flux >= 900 retrun <star>{$s/flux}</star>');
  await sees(page.getByRole('alert'), /^Line 2, column 22: /);
  await sees(page.locator('.cm-lintRange-error'), /^retrun$/);

  await write(page, 'for $s in stream("stars")\nwhere $s/flux >= 900 return <star>{$s/fl');
  await page.keyboard.press('Control+Space');
  await page.getByRole('option', { name: /^flux/ }).click();
  await page.keyboard.insertText('}</star>');
  await page.getByLabel('At peer').selectOption('1');
  await sees(card(page, 'Query').getByRole('status'), /^Valid WXQuery\.$/);
  await sees(page.getByRole('list', { name: 'Route' }), /0 → 1.*new/);
  await button(page, 'Subscribe').click();
  await page.getByText('Waiting for results').waitFor();
  await api.publish('stars', stars([950, 10, 990]));
  await lists(column(page, 2), ['990', '950']);

  await visit(page, 'Query');
  await write(page, 'SELECT flux FROM stars WHERE flux >= 980');
  await page.getByLabel('At peer').selectOption('2');
  await sees(card(page, 'Query').getByRole('status'), 'Valid SQL. It would reuse');
  await editor(page).press('Control+Enter');
  await sees(card(page, 'Status'), 'reused');
  await api.publish('stars', stars([970, 999]));
  await lists(column(page, 2), ['999']);

  await page.getByRole('link', { name: 'See its path' }).click();
  await sees(page.getByRole('list', { name: 'Shares flows with' }), /^#\d+ star at peer 1$/);
  expect(await page.locator('[data-lit]').count()).toBe(2);
  await sees(page.getByRole('group', { name: 'Reused' }), /^Reused\s+1\s/);
  await visit(page, 'Savings');
  await sees(page.getByRole('group', { name: 'Traffic saved (estimate)' }), /9\d%/);
});

test('a backtest counts what would pass, and "why" names the condition that fails', async () => {
  await api.ok('PUT', '/v1/streams/past', { peer: '0' });
  await api.publish('past', stars(upTo(40)));
  const page = await open(api.url, 'query');
  await write(page, "SELECT flux FROM past WHERE colour = 'red' AND flux > 30");
  await button(page, 'Run backtest').click();
  await sees(page.getByRole('group', { name: 'Pass rate' }), '25%');
  await page.getByLabel('Item, by its position').fill('7');
  await button(page, 'Ask why').click();
  await sees(page.getByRole('list', { name: 'Conditions' }), /^true\s+colour.*false\s+flux > 30\s+flux is 7$/s);
});

test('markup stays text, and 64-bit ids stay whole, on the page and in downloads', async () => {
  const name = '<i>name</i>';
  const value = '<img src=x onerror=alert(1)>';
  const id = '9007199254740993';
  const items = `{"id": ${id}, "note": "${value}", "${name}": "=1+1"}\n{"id": 9007199254740992, "note": "${value}"}\n`;
  const page = await watch('marked', items, `(: <b>bold</b> :) for $m in stream("marked") return $m`);
  await lists(column(page, 2), ['9007199254740992', id]);
  await lists(column(page, 3), [value, value]);
  await lists(page.getByRole('columnheader'), ['#', 'id', 'note', name]);
  expect((await downloaded(page, 'CSV')).toString()).toContain(`${id},${value},'=1+1`);
  expect((await downloaded(page, 'FITS')).toString('latin1')).toMatch(/^SIMPLE {2}=/);

  await button(page, '1').click();
  await button(page.getByRole('dialog'), 'Ask why').click();
  await sees(page.getByRole('dialog').getByRole('status'), 'Item 1 of marked passes');
  expect(await page.locator('main :is(img, i, b)').count()).toBe(0);
  await page.keyboard.press('Escape');

  await page.getByRole('link', { name: 'See its path' }).click();
  await sees(page.getByRole('treeitem', { selected: true }), '<b>bold</b>');
  await page.getByRole('treeitem', { name: /^marked/ }).click();
  await sees(page.getByRole('table', { name: 'Paths' }), value);
  expect(await page.locator('main :is(img, i, b)').count()).toBe(0);
});

test('the sky plot has east to the left, also across 0, and draws the cone around its results', async () => {
  const places = [359, 1, 50].map((ra) => ({ ra, dec: 60 }));
  const page = await watch('sky', lines(places), 'for $s in stream("sky")[sky:in-cone(ra, dec, 0, 60, 2)] return $s');
  await page.getByText("the query's area").waitFor();
  const plot = page.getByRole('img', { name: '2 results on the sky' });
  const dots = await plot.locator('.newest').getAttribute('d');
  const [west, east] = [...dots!.matchAll(/M(\S+)/g)].map(([, x]) => Number(x));
  const cone = await plot.locator('.area').evaluate((path: SVGPathElement) => {
    const { x, width, height } = path.getBBox();
    return { centre: x + width / 2, width, height };
  });
  expect(east).toBeLessThan(west);
  expect(cone.centre).toBeCloseTo((east + west) / 2, 0);
  // At this declination, the two are 1° apart, and the cone is 4° across.
  expect(cone.width / (west - east)).toBeCloseTo(4, 1);
  expect(cone.width / cone.height).toBeCloseTo(1, 1);
});

test('aggregates make a time series, which stands still while updates are paused', async () => {
  const page = await watch(
    'sums',
    stars(upTo(4)),
    'for $w in stream("sums") |count 2| return <sum>{sum($w/flux)}</sum>',
  );
  await lists(column(page, 2), ['7', '3']);
  await button(page, 'Pause updates').click();
  await api.publish('sums', stars([5, 6]));
  await api.reaches(page.url().split('/').at(-1)!, { emitted: 3 });
  expect(await column(page, 2).allInnerTexts()).toEqual(['7', '3']);
  await button(page, 'Resume updates').click();
  await lists(column(page, 2), ['11', '7', '3']);
  const line = page.getByRole('img', { name: 'sum against result number' }).locator('.dots');
  expect((await line.getAttribute('d'))!.match(/M/g)).toHaveLength(3);
});

test('after a flood of results, the table shows the newest', async () => {
  const page = await watch('flood', stars([0]), 'SELECT flux FROM flood');
  await lists(column(page, 2), ['0']);
  await api.publish('flood', stars(upTo(30_000)));
  await sees(column(page, 2).first(), /^30000$/);
  expect(await column(page, 2).count()).toBe(100);
});

test('a subscription is paused, edited and removed', async () => {
  const page = await watch('steered', stars([1]), 'SELECT flux FROM steered');
  await button(page, 'Pause').click();
  await sees(card(page, 'Status'), 'paused');
  await button(page, 'Resume').click();
  await lists(column(page, 2), ['1']);
  await page.getByRole('link', { name: 'Edit' }).click();
  await sees(editor(page), 'SELECT flux FROM steered');
  await write(page, 'SELECT flux FROM steered WHERE flux > 2');
  await page.getByRole('button', { name: /^Save as the query of/ }).click();
  await card(page, 'Status').waitFor();
  await api.publish('steered', stars([2, 3]));
  await lists(column(page, 2), ['3', '1']);
  page.once('dialog', (dialog) => dialog.accept());
  await button(page, 'Remove').click();
  await api.shows('/v1/subscriptions', { items: [] });
});

test('the keyboard reaches the tree, which selects together with the graph and the details', async () => {
  await api.subscribe('SELECT flux FROM stars WHERE flux > 990', { peer: '2' });
  const refusal = await api.call('POST', '/v1/subscriptions', {
    query: 'stream("stars")',
    peer: '1',
    strategy: 'conventional',
  });
  const page = await open(api.url);
  const details = card(page, 'Details');
  const selected = page.getByRole('treeitem', { selected: true });
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await details.waitFor();
  await press('Tab', 'Enter', 'Tab');
  await page.keyboard.type('flux > 990');
  await press('Tab', 'ArrowDown', 'ArrowDown');
  await sees(details, 'SELECT flux FROM stars WHERE flux > 990');
  await eventually(async () => expect(await page.locator('[data-lit]').count()).toBe(2));
  await press('Escape', 'Shift+Tab', 'Control+A', 'Delete');
  await sees(details, 'What you see');

  await page.locator('[data-peer="1"]').click();
  await sees(selected, 'Peer 1');
  await page.locator('.tag.rejection').click();
  await sees(details, refusal.json.detail);
  const [header, first] = (await downloaded(page, 'Export CSV')).toString().split('\n');
  expect(header).toBe('time,peer 0 (cores),peer 1 (cores),peer 2 (cores),link 0 to 1 (bytes/s),link 1 to 2 (bytes/s)');
  expect(first).toMatch(/^\d{4}-.*Z(,[\d.]+){5}$/);
});

test('every view fits a phone, and follows it into the dark', async () => {
  await api.subscribe('SELECT * FROM stars WHERE flux < 10', { peer: '2', from: 'start' });
  const page = await open(api.url);
  await page.setViewportSize({ width: 360, height: 740 });
  await page.emulateMedia({ colorScheme: 'dark' });
  const landmarks = { Network: '.graph', Savings: '.bar', Query: 'table', Results: '.series', Library: '.reference' };
  for (const [view, landmark] of Object.entries(landmarks)) {
    await visit(page, view);
    await page.getByRole('main', { name: view }).locator(landmark).first().waitFor({ state: 'attached' });
    expect([view, await page.evaluate('document.documentElement.scrollWidth')]).toEqual([view, 360]);
  }
  const background = await page.evaluate<string>('getComputedStyle(document.documentElement).backgroundColor');
  expect(Math.max(...background.match(/\d+/g)!.map(Number))).toBeLessThan(64);
});
