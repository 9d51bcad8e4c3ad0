import type { Row } from './support.js';

export const COLUMNS = 'id integer, t float8, k integer, x float8, y float8, s text COLLATE "C", b boolean';
const TEXTS = ['ab', 'Ab', 'abc', 'b_c', 'a%', 'zeta', "o'k", 'éa'];

/** Random rows and terms that mean the same to StarGlobe and to Postgres. Numbers are quarters, so sums are exact. */
export class RandomSql {
  constructor(private readonly random: () => number) {}

  whole(below: number) {
    return Math.floor(this.random() * below);
  }

  pick<Choice>(...choices: Choice[]) {
    return choices[this.whole(choices.length)];
  }

  rows(count: number): Row[] {
    const orNull = <Value>(value: Value) => (this.random() < 0.2 ? null : value);
    let t = 0;
    return Array.from({ length: count }, (_, id) => ({
      id,
      t: (t += this.whole(8) / 4),
      k: orNull(this.whole(4)),
      x: orNull(this.whole(33) / 4 - 4),
      y: orNull(this.whole(9) - 2),
      s: orNull(this.pick(...TEXTS)),
      b: orNull(this.random() < 0.5),
    }));
  }

  column(tables: string[], ...names: string[]) {
    const name = this.pick(...names);
    return `${this.pick(...tables)}${this.pick(name, name.toUpperCase(), `"${name}"`)}`;
  }

  number(tables: string[], depth: number): string {
    const n = () => this.number(tables, depth - 1);
    const c = () => this.condition(tables, depth - 1);
    if (depth <= 0)
      return this.random() < 0.7
        ? this.column(tables, 'x', 'y')
        : `CAST(${this.whole(17) / 4 - 1} AS double precision)`;
    return this.pick(
      n,
      () => `(${n()} ${this.pick('+', '-', '*')} ${n()})`,
      () => `${n()} ${this.pick('+', '-')} ${n()} * ${this.whole(3)}`,
      () => `(${n()} / NULLIF(${n()}, 0))`,
      () => `(- ${n()})`,
      () => `${this.pick('ABS', 'floor', 'CEIL', 'sign')}(${n()})`,
      () => `${this.pick('COALESCE', 'GREATEST', 'LEAST', 'NULLIF')}(${n()}, ${n()})`,
      () =>
        `CASE WHEN ${c()} THEN ${n()} ${this.pick('', `WHEN ${c()} THEN ${n()}`)} ${this.pick('', `ELSE ${n()}`)} END`,
      () => `CASE ${this.column(tables, 'k')} WHEN 1 THEN ${n()} WHEN 2 THEN NULL ELSE ${n()} END`,
      () => `length(${this.text(tables, depth - 1)})::float8`,
      () => `strpos(${this.text(tables, depth - 1)}, 'b')::float8`,
      () => `(${this.column(tables, 'k')} % 2)::float8`,
      () => `round(${this.column(tables, 'x')}::numeric, ${this.whole(2)})::float8`,
    )();
  }

  text(tables: string[], depth: number): string {
    const s = () => this.text(tables, depth - 1);
    if (depth <= 0)
      return this.random() < 0.7 ? this.column(tables, 's') : `'${this.pick(...TEXTS).replace("'", "''")}'`;
    return this.pick(
      s,
      () => `(${s()} || ${s()})`,
      () => `${this.pick('COALESCE', 'NULLIF')}(${s()}, ${s()})`,
      () => `concat(${s()}, '-', ${s()})`,
      () => `replace(${s()}, 'b', 'xy')`,
      () => `substr(${s()}, 1, 2)`,
      () => `rtrim(${s()} || '  ')`,
      () => `CASE WHEN ${this.condition(tables, depth - 1)} THEN ${s()} END`,
    )();
  }

  condition(tables: string[], depth: number): string {
    const n = () => this.number(tables, depth - 1);
    const s = () => this.text(tables, depth - 1);
    const c = () => this.condition(tables, depth - 1);
    const not = this.pick('', 'NOT');
    const operator = this.pick('=', '<>', '!=', '<', '<=', '>', '>=');
    const simple = [
      () => `${n()} ${operator} ${n()}`,
      () => `${this.column(tables, 'x', 'k')} ${operator} ${this.whole(4)}`,
      () => `${s()} ${this.pick('=', '<>')} ${s()}`,
      () => `${this.column(tables, 's')} ${operator} 'abc'`,
      () => `${n()} ${not} BETWEEN ${n()} AND ${n()}`,
      () => `${n()} ${not} IN (1, 2.5, ${this.pick(n(), 'NULL', '0')})`,
      () => `${this.column(tables, 'x')} ${not} IN (${Array.from({ length: 40 }, (_, i) => i / 2).join()})`,
      () =>
        `${s()} ${not} ${this.pick('LIKE', 'ILIKE')} ${this.pick("'a%'", "'_b%'", "'%\\_%'", "'%a%b_'", "'a!%' ESCAPE '!'", "'__'")}`,
      () => `${this.pick(n, s)()} IS ${not} NULL`,
      () => `${n()} IS ${not} DISTINCT FROM ${n()}`,
      () => this.column(tables, 'b'),
    ];
    const compound = [
      () => `(${c()} ${this.pick('AND', 'OR')} ${c()})`,
      () => `${c()} AND ${c()} OR ${c()}`,
      () => `NOT (${c()})`,
      () => `(${c()}) IS ${not} ${this.pick('TRUE', 'FALSE', 'NULL')}`,
    ];
    return this.pick(...(depth > 0 && this.random() < 0.6 ? compound : simple))();
  }

  list(tables: string[]) {
    const terms = [this.number(tables, 3), this.text(tables, 2), this.condition(tables, 2)];
    return terms.map((term, i) => `${term} AS c${i}`).join(', ');
  }

  aggregates(tables: string[]) {
    const n = () => `${this.column(tables, 'x', 'y')}${this.pick('', ` * ${this.column(tables, 'y')}`)}`;
    const terms = [
      'COUNT(*)',
      `count(${n()})`,
      `SUM(${n()})`,
      `AVG(${n()})`,
      `MIN(${n()})`,
      `MAX(${this.column(tables, 's')})`,
      `stddev(${n()})`,
      `var_pop(${n()})`,
    ];
    return [...terms, `SUM(${n()}) FILTER (WHERE ${this.condition(tables, 1)})`]
      .map((term, i) => `${term} AS c${i}`)
      .join(', ');
  }
}
