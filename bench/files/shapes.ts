import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { summarize } from '../measure.js';
import type { Row } from '../suite.js';
import { ceilingRow, run } from './race.js';

const SHAPES = 200_000;
const TARGET_MEGABYTES = 200;
const QUERY = 'for $i in stream("items") where $i/n mod 2 = 0 return $i';

/** An item has a field for each bit of its number that is set, so no two have the same fields. */
function fieldsOf(number: number): [name: string, value: number][] {
  const bits = [...number.toString(2)].reverse();
  return [
    ['n', number],
    ...bits.flatMap((bit, place): [string, number][] => (bit === '1' ? [[`f${place}`, place]] : [])),
  ];
}

function jsonOf(number: number): string {
  return `${JSON.stringify(Object.fromEntries(fieldsOf(number)))}\n`;
}

function xmlOf(number: number): string {
  const elements = fieldsOf(number).map(([name, value]) => `<${name}>${value}</${name}>`);
  return `<item>${elements.join('')}</item>\n`;
}

export function shapes(folder: string): Promise<Row[]> {
  const numbers = Array.from({ length: SHAPES }, (_, index) => index + 1);
  const documents = { json: numbers.map(jsonOf).join(''), xml: `<items>\n${numbers.map(xmlOf).join('')}</items>\n` };
  const expected = numbers.filter((number) => number % 2 === 0).map(jsonOf);
  const rows = Object.entries(documents).flatMap(([format, text]) => {
    const input = join(folder, `items.${format}`);
    const output = join(folder, 'results.ndjson');
    writeFileSync(input, text);
    const measured = run(['-e', QUERY, '--stream', `items=${input}`, '--format', 'ndjson'], output);
    assert.equal(readFileSync(output, 'utf8'), expected.join(''));
    const { seconds, megabytes } = summarize(`Shapes, ${format}`, [measured]);
    const row = {
      work: `\`run\`, ${SHAPES.toLocaleString('en')} different shapes of ${format.toUpperCase()}`,
      figure: `${megabytes.toFixed(0)} MB, in ${seconds.toFixed(1)} s`,
      target: { claim: `${TARGET_MEGABYTES} MB`, isMet: megabytes <= TARGET_MEGABYTES },
    };
    return [row, ceilingRow(seconds, [input], folder)];
  });
  return Promise.resolve(rows);
}
