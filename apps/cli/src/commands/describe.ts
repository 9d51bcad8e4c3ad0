import { existsSync } from 'node:fs';
import type { Batch, Field } from '#batch';
import { describeItems, type Description } from '#formats';
import { HubClient, Outage, route, type ClientOptions } from '../client/hub-client.js';
import { CommandError } from '../exit.js';
import { readFiles, resolveInput } from '../files/input-files.js';
import { print } from '../terminal/print.js';
import { printable, warn } from '../terminal/report.js';
import { tabulate } from '../terminal/table.js';

function describeFiles(argument: string): Promise<Description> {
  let schema: readonly Field[] | undefined;
  async function* batches(): AsyncGenerator<Batch> {
    for await (const part of readFiles(resolveInput(argument), argument)) {
      part.notes.forEach(warn);
      schema = part.schema ?? schema;
      yield part.batch;
    }
  }
  return describeItems(batches(), () => schema?.filter(({ xmlRoot }) => xmlRoot === undefined));
}

async function describeStream(name: string, options: ClientOptions): Promise<Description> {
  try {
    return await new HubClient(options).ask('GET', route`/v1/streams/${name}/description`);
  } catch (error) {
    throw error instanceof Outage ? new CommandError(`There is no file "${name}". ${error.message}`) : error;
  }
}

function render({ items, itemPaths, paths }: Description): string {
  const ifUcds = (cell: string): string[] => (paths.some(({ ucd }) => ucd) ? [cell] : []);
  const rows = paths.map(({ path, type = 'empty', unit = '', ucd = '', repeated, present, samples }) => {
    const share = present === items && items > 0 ? 'all' : String(present);
    return [path, repeated ? `${type}[]` : type, unit, ...ifUcds(ucd), share, samples.join(', ')];
  });
  const heading = `Looked at ${items} item${items === 1 ? '' : 's'}${itemPaths.length > 0 ? ` (${printable(itemPaths.join(', '))})` : ''}.\n`;
  return rows.length === 0
    ? heading
    : heading + tabulate([['PATH', 'TYPE', 'UNIT', ...ifUcds('UCD'), 'PRESENT', 'SAMPLES'], ...rows]);
}

/** Describes a file if one has that name or no stream could have it, and otherwise a stream. */
export async function describe(target: string, options: ClientOptions): Promise<void> {
  const isFile = existsSync(target) || /^-$|[/\\[]/.test(target);
  await print(render(await (isFile ? describeFiles(target) : describeStream(target, options))));
}
