import { Packr } from 'msgpackr';
import { Structure, type Batch } from '#batch';
import { needOf } from '#containment';
import { createWriter } from '#formats';
import {
  Catalog,
  Datasets,
  QueryRunner,
  requireKnownPaths,
  SieveRunner,
  type FiniteInput,
  type StateEntries,
} from '#operators';
import { layoutOf, scansOf, withJoinItems, type Query } from '#plan';
import { compileQuery, type QueryTable } from '#query';
import { ndjson, read } from '../engine/run-query.js';

// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Row = Record<string, any>;

export interface Given {
  /** The rows as XML, CSV or NDJSON, or as objects. */
  readonly rows: string | readonly object[];
  readonly kind?: QueryTable['kind'];
  readonly settings?: QueryTable['settings'];
  /** The compiler doesn't know the table's columns. */
  readonly isUnknown?: boolean;
}

export interface Loaded extends QueryTable {
  readonly batches: Batch[];
}

export async function load(given: Record<string, Given | Given['rows']>): Promise<Loaded[]> {
  const tables: Loaded[] = [];
  for (const [name, own] of Object.entries(given)) {
    const {
      rows,
      kind = 'stream',
      settings,
      isUnknown,
    } = (typeof own === 'string' || Array.isArray(own) ? { rows: own } : own) as Given;
    const text = typeof rows === 'string' ? rows : ndjson(rows);
    const batches = await read(text, text[0] === '<' ? 'xml' : /^\{|^$/.test(text) ? 'ndjson' : 'csv');
    const structure = new Structure();
    if (!isUnknown) for (const batch of batches) structure.observe(batch);
    tables.push({ kind, name, settings, batches, fields: () => structure.items });
  }
  return tables;
}

const packr = new Packr({ useRecords: false, useBigIntExtension: true });

/** A query that is fed by hand, and can be restarted from its checkpoint. */
export class Driver {
  readonly query: Query;
  readonly rows: Row[] = [];
  readonly checkpoint = new Map<string, Buffer>();
  /** The table that each scan reads. */
  readonly scanned: Loaded[];
  runner!: QueryRunner;
  readonly #datasets: Datasets;
  #finite: FiniteInput | undefined;

  constructor(text: string, tables: Loaded[], joinItems?: number) {
    this.query = JSON.parse(JSON.stringify(withJoinItems(compileQuery(text, undefined, tables), joinItems)));
    this.scanned = scansOf(this.query.plan).map(({ stream }) => tables.find(({ name }) => name === stream)!);
    for (const { name, fields } of this.scanned) requireKnownPaths(this.query, fields!(), name);
    const catalogs = tables.filter(({ kind }) => kind === 'catalog');
    this.#datasets = new Datasets(
      catalogs.map(({ name, batches }) => {
        const catalog = new Catalog();
        for (const batch of batches) catalog.add(batch);
        return [{ kind: 'catalog', label: name }, catalog];
      }),
    );
    this.restart();
  }

  get problems() {
    return this.runner.problems.list().map(({ message, count }) => `${count}: ${message}`);
  }

  restart() {
    const saved: StateEntries = new Map([...this.checkpoint].map(([key, bytes]) => [key, packr.unpack(bytes)]));
    this.runner = new QueryRunner(this.query, saved, undefined, () => this.#datasets, this.#finite);
  }

  /** Takes all streams for finite input, as `run` does. */
  finite(isPiped = false) {
    this.#finite = { scans: [...this.scanned.keys()], isPiped };
    this.restart();
    return this;
  }

  async push(scan: number, items: Batch | object[]) {
    for (const batch of Array.isArray(items) ? await read(ndjson(items), 'ndjson') : [items])
      this.#take(await this.runner.push(batch, undefined, scan));
  }

  async end(scan: number) {
    this.#take(await this.runner.end(scan));
  }

  async goLive(scan: number) {
    this.#take(await this.runner.goLive(scan));
  }

  async idle(...scans: number[]) {
    this.#take(await this.runner.idle(scans));
  }

  /** Leaves of each stream only what a flow for this query would carry. */
  sieved() {
    this.scanned.forEach((table, scan) => {
      const sieve = new SieveRunner(needOf(this.query, scan));
      this.scanned[scan] = { ...table, batches: table.batches.map((batch) => sieve.prune(batch, sieve.select(batch))) };
    });
    return this;
  }

  /** Reads each stream to its end in turn. */
  async play() {
    for (const [scan, { batches }] of this.scanned.entries()) {
      for (const batch of batches) await this.push(scan, batch);
      await this.end(scan);
    }
    return this;
  }

  /** Feeds the streams in random pieces and turns, with restarts in between. */
  async shuffle(random: () => number) {
    const left = this.scanned.map(({ batches }) => batches.filter(({ length }) => length > 0));
    const weights = left.map(() => 0.05 + random() ** 2);
    for (const open = new Set(left.keys()); open.size > 0;) {
      const scan = [...open].map((own) => [random() * weights[own], own]).sort(([a], [b]) => b - a)[0][1];
      const batch = left[scan].shift();
      const cut = 1 + Math.floor(random() ** 3 * 40);
      if (batch && cut < batch.length) left[scan].unshift(batch.slice(cut));
      if (batch) await this.push(scan, batch.slice(0, Math.min(cut, batch.length)));
      else await this.end((open.delete(scan), scan));
      if (random() < 0.1) this.restart();
    }
    return this;
  }

  #take(results: Batch) {
    const lines = createWriter('ndjson', layoutOf(this.query), { isLive: true }).write(results).toString();
    for (const line of lines.split('\n')) if (line) this.rows.push(JSON.parse(line));
    for (const [key, value] of this.runner.takeChanges()) {
      if (value === undefined) this.checkpoint.delete(key);
      else this.checkpoint.set(key, Buffer.from(packr.pack(value)));
    }
  }
}

export async function drive(text: string, given: Parameters<typeof load>[0], joinItems?: number) {
  return new Driver(text, await load(given), joinItems);
}

export async function rowsOf(text: string, given: Parameters<typeof load>[0]) {
  return (await (await drive(text, given)).play()).rows;
}

export function sorted(rows: readonly unknown[]) {
  return rows.map((row) => JSON.stringify(row)).sort();
}

export function shuffled<Item>(items: readonly Item[], random: () => number) {
  return items
    .map((item) => ({ item, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

export function csvOf(rows: readonly Row[]) {
  return [Object.keys(rows[0]), ...rows.map((row) => Object.values(row).map((value) => value ?? ''))]
    .map((cells) => `${cells.join()}\n`)
    .join('');
}
