import { isText, textOf, type Atomic, type Batch } from '#batch';
import { toNumeric } from '#functions';
import { fingerprint, type Expr } from '#plan';
import { shortPixelAt } from '#sky';
import type { Datasets } from '../datasets/datasets.js';
import { compileDegrees } from '../expressions/angles.js';
import { columnOf, columnPathOf } from '../expressions/columns.js';
import { compiler } from '../expressions/compiler.js';
import { Scope } from '../expressions/scope.js';
import { compileValues } from '../expressions/values.js';
import { STEPS_PER_WATCH } from '../expressions/work.js';
import { LeadingSteps } from '../leading-steps.js';
import { Sample } from './sample.js';

/** For all computed subjects of one batch. Past it, the queries do such work themselves, where it counts as their owners'. */
const SHARED_STEPS_MAX = 3_000_000;

function spendShared(batch: Batch): void {
  const spent = batch.derived('steps of subjects', () => ({ steps: 0 }));
  spent.steps += STEPS_PER_WATCH;
  if (spent.steps > SHARED_STEPS_MAX) throw new Error('the index has done its share of the work');
}

/** A subject's least and most value in each row; NaN where it has none. */
export interface Readings {
  readonly leasts: Float64Array;
  readonly mosts: Float64Array;
  /** The rows with a bad value, which the queries have to see so as to report it. */
  readonly faulty: number[];
}

type Read = (scope: Scope, faulty: number[]) => Omit<Readings, 'faulty'>;

/** `number` is undefined for a bad value. Rows that `quick` has a number for are not looked at. */
function spansOf(
  expr: Expr,
  number: (value: Atomic) => number | undefined,
  quick = (batch: Batch): Float64Array => new Float64Array(batch.length).fill(NaN),
): Read {
  const values = compileValues(expr, compiler);
  return (scope, faulty) => {
    const known = quick(scope.batch);
    if (!known.includes(NaN)) return { leasts: known, mosts: known };
    const [leasts, mosts] = [known.slice(), known.slice()];
    for (let row = 0; row < known.length; row++) {
      if (!Number.isNaN(known[row])) continue;
      scope.row = row;
      for (const value of values(scope)) {
        const own = number(value);
        if (own === undefined) faulty.push(row);
        if (own === undefined || Number.isNaN(own)) continue;
        if (!(own >= leasts[row])) leasts[row] = own;
        if (!(own <= mosts[row])) mosts[row] = own;
      }
    }
    return { leasts, mosts };
  };
}

function pointsOf(evaluate: (scope: Scope, faulty: number[]) => number): Read {
  return (scope, faulty) => {
    const points = new Float64Array(scope.batch.length);
    for (let row = 0; row < points.length; row++) {
      scope.row = row;
      points[row] = evaluate(scope, faulty);
    }
    return { leasts: points, mosts: points };
  };
}

/** Something that queries test, as a number for each row. It is worked out once for them all. */
export class Subject {
  readonly sample = new Sample();
  /** The numbers that stand for the texts which it is compared with. */
  readonly codes = new Map<string, number>();
  readonly #scope: Scope;
  #faulty: number[] = [];
  /** Null once it has failed. */
  #read: Read | null | undefined;

  constructor(
    /** It reads columns, and computes nothing that could take long. */
    readonly isCheap: boolean,
    private readonly compile: (subject: Subject) => Read,
    datasets: Datasets,
  ) {
    const report = (_: string, __: Batch, row: number): void => void this.#faulty.push(row);
    this.#scope = new Scope({ report }, new LeadingSteps(), undefined, () => datasets);
    if (!isCheap) this.#scope.work.watch = () => spendShared(this.#scope.batch);
  }

  codeOf(text: string): number {
    if (!this.codes.has(text)) this.codes.set(text, this.codes.size);
    return this.codes.get(text) as number;
  }

  read(batch: Batch): Readings {
    const readings = this.#readingsOf(batch);
    this.sample.add(readings.leasts, readings.mosts);
    return readings;
  }

  #readingsOf(batch: Batch): Readings {
    const [scope, faulty] = [this.#scope, (this.#faulty = [])];
    scope.work.startBatch();
    scope.batch = batch;
    try {
      if (this.#read !== null) return { ...(this.#read ??= this.compile(this))(scope, faulty), faulty };
    } catch {
      // It has passed the limits on work, or has refused a value. That must fail the queries that get so far, and no other.
      this.#read = null;
    } finally {
      scope.release();
    }
    const [leasts, mosts] = [-Infinity, Infinity].map((end) => new Float64Array(batch.length).fill(end));
    return { leasts, mosts, faulty: [] };
  }
}

/** Gives equal expressions the same subject. */
export class Subjects {
  readonly #byKey = new Map<string, Subject>();

  constructor(readonly datasets: Datasets) {}

  number(expr: Expr): Subject {
    return this.#of('number', [expr], () => {
      const column = columnOf(expr, true);
      const rounded = (value: Atomic): number | undefined => {
        const number = toNumeric(value);
        return number === undefined ? undefined : Number(number);
      };
      return spansOf(expr, rounded, column && ((batch) => column(batch).numbers()));
    });
  }

  /** A number or a truth value doesn't compare as text, so it counts as bad. */
  text(expr: Expr): Subject {
    return this.#of('text', [expr], ({ codes }) =>
      spansOf(expr, (value) => (isText(value) ? (codes.get(textOf(value)) ?? NaN) : undefined)),
    );
  }

  /** 1 or 0. */
  truth(expr: Expr): Subject {
    return this.#of('truth', [expr], () => {
      const holds = compiler.truth(expr);
      return pointsOf((scope) => Number(holds(scope)));
    });
  }

  /** A coordinate as sky functions take it. */
  degrees(angle: Expr): Subject {
    return this.#of('degrees', [angle], () => pointsOf(compileDegrees(angle, 'ICRS', compiler)));
  }

  /** The HEALPix pixel of a position. */
  pixel(position: readonly Expr[]): Subject {
    return this.#of('pixel', position, () => {
      const [raOf, decOf] = position.map((angle) => compileDegrees(angle, 'ICRS', compiler));
      return pointsOf((scope, faulty) => {
        const ra = raOf(scope);
        const dec = decOf(scope);
        if (ra >= 0 && ra <= 360 && Math.abs(dec) <= 90) return shortPixelAt(ra, dec);
        if (!Number.isNaN(ra) && !Number.isNaN(dec)) faulty.push(scope.row);
        return NaN;
      });
    });
  }

  #of(kind: string, exprs: readonly Expr[], compile: (subject: Subject) => Read): Subject {
    const paths = exprs.map((expr) => columnPathOf(expr, kind !== 'truth'));
    const key = kind + exprs.map((expr, i) => paths[i]?.key ?? fingerprint(expr)).join();
    let subject = this.#byKey.get(key);
    if (!subject) this.#byKey.set(key, (subject = new Subject(!paths.includes(undefined), compile, this.datasets)));
    return subject;
  }
}
