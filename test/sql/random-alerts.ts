import { array, container, record } from '../formats/support/avro-files.js';
import { RandomSql } from './random-selects.js';
import type { Row } from './support.js';

/** A term as StarGlobe is given it, and with the same meaning for Postgres. */
export interface Spellings {
  readonly own: string;
  readonly postgres: string;
}

/** No 32-bit float is exactly one of the first three, and the last two are the same 32-bit float. */
const MAGNITUDES = ['17.3', '18.1', '18.9', '17.5', '19.000001', '19.0000015'];
/** These dates sort differently as text than as instants, and some of them are the same instant. */
const DATES = [
  '2024-03-01',
  '2024-03-01T00:00:00Z',
  '2024-03-01 00:00:00.000',
  '2024-03-01T01:00:00+02:00',
  '2024-02-29T23:00:00Z',
  '2024-03-01 09:30:00',
  '2024-03-01T04:30:00-05:00',
  '2024-03-01T09:30:00.25',
  '2 Mar 2024',
  '15 Dec 2023',
  '2024/01/05',
];
const BANDS = ['g', 'r', 'i', 'gr'];

/** Marks for the places of a constant's type and of a NOT, which the two spellings fill differently. */
const CAST = '{cast}';
const NOT = '{not}';

const nullable = (type: unknown) => ['null', type];
const POINT = record('point', {
  mag: nullable('float'),
  lim: nullable('float'),
  band: nullable('string'),
  seen: nullable('string'),
});
const ALERT = record('alert', {
  id: 'int',
  k: 'int',
  mag: nullable('float'),
  seen: nullable('string'),
  sent: nullable('string'),
  flags: nullable(array('int')),
  history: nullable(array(POINT)),
});

export const avroOf = (alerts: readonly Row[]) => container(ALERT, alerts);

export const tableOf = (name: string, float: string) => `
  CREATE TYPE ${name}_point AS (mag ${float}, lim ${float}, band text, seen timestamptz);
  CREATE TABLE ${name} (id int, k int, mag ${float}, seen timestamptz, sent timestamptz, flags int[], history ${name}_point[])`;

/** Alerts with arrays, dates and magnitudes, and conditions on them. `float` is the magnitudes' type in Postgres. */
export class RandomAlerts extends RandomSql {
  constructor(
    random: () => number,
    private readonly float: 'real' | 'float8',
  ) {
    super(random);
  }

  alerts(count: number): Row[] {
    const orNull = <Value>(value: Value) => (this.whole(5) === 0 ? null : value);
    const few = <Member>(make: () => Member) => orNull(Array.from({ length: this.whole(4) }, make));
    const mag = () => orNull(Number(this.pick(...MAGNITUDES)));
    const date = () => orNull(this.pick(...DATES));
    return Array.from({ length: count }, (_, id) => ({
      id,
      k: this.whole(12),
      mag: mag(),
      seen: date(),
      sent: date(),
      flags: few(() => this.whole(4)),
      history: few(() => ({ mag: mag(), lim: mag(), band: orNull(this.pick(...BANDS)), seen: date() })),
    }));
  }

  shuffled<Member>(members: readonly Member[]): Member[] {
    const left = [...members];
    return members.map(() => left.splice(this.whole(left.length), 1)[0]);
  }

  /** A test of a subject against constants, which `cast` gives the subject's type in Postgres. */
  #against(subject: string, constants: readonly string[], cast: string): Spellings {
    const constant = () => `${this.pick(...constants)}${CAST}`;
    const filler =
      cast === 'int' || cast === this.float ? Array.from({ length: 40 }, (_, i) => `${100 + i}${CAST}`) : [];
    const test = this.pick(
      () => `${subject} ${this.#operator()} ${constant()}`,
      () => `${constant()} ${this.#operator()} ${subject}`,
      () => `${subject} ${NOT} BETWEEN ${constant()} AND ${constant()}`,
      () => `${subject} ${NOT} IN (${constant()}, ${this.pick(constant(), constant(), 'NULL')})`,
      () => `${subject} ${NOT} IN (${[constant(), constant(), ...filler].join()})`,
    )();
    return { own: test.replaceAll(CAST, ''), postgres: test.replaceAll(CAST, `::${cast}`) };
  }

  #operator() {
    return this.pick('=', '<>', '<', '<=', '>', '>=');
  }

  #same(test: string): Spellings {
    return { own: test, postgres: test };
  }

  #fieldTest(prefix: string): Spellings {
    const dates = DATES.map((date) => `'${date}'`);
    return this.pick(
      () => this.#against(`${prefix}mag`, MAGNITUDES, this.float),
      () => this.#against(`${prefix}seen`, dates, 'timestamptz'),
      () => this.#same(`${prefix}seen ${this.#operator()} a.sent`),
    )();
  }

  /** The test without its NOT, and the array whose members it reads. */
  #positiveTest(): Spellings & { readonly members?: string } {
    const ofHistory = (test: Spellings) => ({ ...test, members: 'unnest(a.history) AS history' });
    const bands = BANDS.map((band) => `'${band}'`);
    return this.pick(
      () => this.#fieldTest('a.'),
      () => ofHistory(this.#fieldTest('history.')),
      () => ofHistory(this.#against('history.band', bands, 'text')),
      () =>
        ofHistory(this.#same(`history.band ${NOT} ${this.pick('LIKE', 'ILIKE')} ${this.pick("'g%'", "'%R'", "'_'")}`)),
      () => ofHistory(this.#same(`history.mag ${this.#operator()} ${this.pick('history.lim', 'a.mag')}`)),
      () => ofHistory(this.#same(`history.mag - history.lim ${this.#operator()} ${this.pick(0, 0.7)}`)),
      () => ({ ...this.#against('flags', ['0', '1', '2', '3'], 'int'), members: 'unnest(a.flags) AS own(flags)' }),
    )();
  }

  /** `bool_or` is true if a member passes, false if one fails and none passes, and else NULL. */
  #test(): Spellings {
    const { own, postgres, members } = this.#positiveTest();
    const not = own.includes(NOT) ? this.pick('', 'NOT') : '';
    const positive = postgres.replace(NOT, '');
    return {
      own: own.replace(NOT, not),
      postgres: `${not} (${members ? `SELECT bool_or(${positive}) FROM ${members}` : positive})`,
    };
  }

  predicate(depth: number): Spellings {
    if (depth === 0 || this.whole(4) === 0) return this.#test();
    const left = this.predicate(depth - 1);
    const right = this.predicate(depth - 1);
    const ending = `IS ${this.pick('', 'NOT')} ${this.pick('TRUE', 'FALSE', 'NULL')}`;
    const join = this.pick<(a: string, b: string) => string>(
      (a) => `NOT (${a})`,
      (a, b) => `(${a}) AND (${b})`,
      (a, b) => `(${a}) OR (${b})`,
      (a, b) => `NOT ((${a}) OR (${b}))`,
      (a) => `(${a}) ${ending}`,
    );
    return { own: join(left.own, right.own), postgres: join(left.postgres, right.postgres) };
  }
}
