import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { scratchFolder, starglobe } from '../support/command.js';

/** The paragraphs of an example's report, as lines. */
async function play(name: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(process.execPath, [`dist/examples/${name}/src/main.js`, ...args]);
  return stdout
    .trim()
    .split('\n\n')
    .map((paragraph) => paragraph.split('\n'));
}

const cellsOf = (table: string[]) => table.slice(1).map((line) => line.split(/ {2,}/));
const readmeOf = (name: string) => readFileSync(`examples/${name}/README.md`, 'utf8');

test.concurrent(
  'the alerter publishes what nobody knows, and only the observatory that can see it and wants it is called',
  async () => {
    const out = scratchFolder();
    const [table, webhooks, why] = await play('alerter', '--out', out);
    expect(cellsOf(table)).toEqual([
      ['candidates', '0', '6', '4'],
      ['unmatched', '0 -> 1', '4', '3'],
      ['events', '1 -> 0', '3', '3'],
      ['la-silla', '0 -> 2', '3', '1'],
      ['la-palma', '0 -> 3', '3', '0'],
    ]);
    // By astropy, it is 66.718° high at La Silla, and -4.741° at La Palma.
    const target = '{"ivorn":"ivo://example.org/alerter#southern","ra":130.0712,"dec":-52.3308,"altitude":66.7}';
    expect(webhooks).toEqual([`Webhook to la-silla: ${target}`]);
    expect(readmeOf('alerter')).toContain(target);
    expect(why.join('\n')).toMatch(/^false +sky:altitude.*\n.* is -4\.74/m);

    // These are the packets that test/tools/voevent.test.ts checks against the schema.
    const all = await starglobe([
      'run',
      'examples/alerter/events.xq',
      '--stream',
      'unmatched=examples/alerter/detections.csv',
    ]);
    const packetsIn = (xml: string) => xml.split('\n').filter((line) => line.startsWith('<voe:VOEvent'));
    const published = packetsIn(readFileSync(join(out, 'events.xml'), 'utf8'));
    expect(published).toEqual(packetsIn(all.stdout).slice(3));
    expect(published.map((packet) => /#(\w+)" role="(\w+)"/.exec(packet)?.slice(1).join())).toEqual([
      'drill,test',
      'northern,observation',
      'southern,observation',
    ]);
  },
);

test.concurrent(
  'the region follows updates and retractions, and ignores mock events and those never seen',
  async () => {
    const [table] = await play('sky-maps');
    const rows = cellsOf(table);
    expect(rows.map(([, , , names]) => names)).toEqual([
      'west, east',
      'west, east',
      'east',
      'east, south',
      'east, south',
      'south',
    ]);
    // A Gaussian has 90% within 2 ln(10) π σ² square degrees. The maps' pixels have 13.
    const sigmas = [[8], [8], [3], [3, 4], [3, 4], [4]];
    const areas = sigmas.map((own) => own.reduce((sum, sigma) => sum + 2 * Math.LN10 * Math.PI * sigma ** 2, 0));
    rows.forEach(([, , area], i) => expect(Math.abs(Number(area) - areas[i])).toBeLessThan(30));
    expect(readmeOf('sky-maps')).toContain(table.join('\n'));
  },
);
