import { readFileSync } from 'node:fs';
import { chromium, type Browser, type BrowserContext, type Locator, type Page } from 'playwright-core';
import { eventually } from '../../support/command.js';

const PATIENCE_MS = 30_000;
/** Chromium logs each refusal and each lost connection, which the monitor handles. */
const HANDLED = /^Failed to load resource/;

let browser: Browser;
/** One window for all tests, since a new one is slow to open. What the monitor keeps, it keeps for each tab. */
let context: BrowserContext;
const troubles: string[] = [];

beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? '/usr/bin/chromium';
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu'] });
  context = await browser.newContext({ reducedMotion: 'reduce' });
  context.setDefaultTimeout(PATIENCE_MS);
  await context.newPage();
});

afterEach(async () => {
  for (const page of context.pages().slice(1)) await page.close();
  expect(troubles.splice(0)).toEqual([]);
});

afterAll(() => browser.close());

/** A new tab. Its test fails if the page throws, breaks its own policy, or asks another origin for anything. */
export async function open(url: string, place = ''): Promise<Page> {
  const page = await context.newPage();
  page.on('request', (request) => new URL(request.url()).origin === url || troubles.push(request.url()));
  page.on('pageerror', (error) => troubles.push(error.message));
  page.on('console', (line) => line.type() === 'error' && !HANDLED.test(line.text()) && troubles.push(line.text()));
  await page.goto(`${url}/#/${place}`);
  return page;
}

export function sees(locator: Locator, expected: string | RegExp) {
  return eventually(async () => expect(await locator.innerText()).toMatch(expected), PATIENCE_MS);
}

/** Waits until the locator finds exactly these texts. */
export function lists(locator: Locator, expected: string[]) {
  return eventually(async () => expect(await locator.allInnerTexts()).toEqual(expected), PATIENCE_MS);
}

export function card(page: Page, name: string) {
  return page.getByRole('region', { name, exact: true });
}

export function button(scope: Page | Locator, name: string) {
  return scope.getByRole('button', { name, exact: true });
}

/** A column of the results, newest first. The first has their numbers. */
export function column(page: Page, position: number) {
  return page.getByRole('table', { name: 'Results' }).locator(`td:nth-child(${position})`);
}

export async function downloaded(page: Page, name: string) {
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, name).click()]);
  return readFileSync(await download.path());
}
