import { isText, textOf, type Atomic, type Batch } from '#batch';
import { toNumeric } from '#functions';
import { fingerprint, type Expr } from '#plan';
import { shortPixelAt } from '#sky';
import type { Datasets } from '../datasets/datasets.js';
import { compileAllDegrees } from '../expressions/angles.js';
import { columnOf, columnPathOf } from '../expressions/columns.js';
import { compiler } from '../expressions/compiler.js';
import { RowScope } from '../expressions/scope.js';
import { compileValues } from '../expressions/values.js';
import { STEPS_PER_WATCH } from '../expressions/work-meter.js';
import { NO_ROWS } from '../core/operator.js';
import { passingConstants, type SolvedComparison } from './linear.js';
import { ValueSample } from './sample.js';

/** The steps for all computed dimensions of a batch. Past this, queries do the work and their owners pay for it. */
const SHARED_STEPS_MAX = 3_000_000;

/**
 * As in a filter, a costly dimension may skip the rows that other tests drop, unless it has bad values to report. So it
 * reads every row at first, and again after a bad value, for this many rows.
 */
const ROWS_READ_WHOLE = { atFirst: 1024, afterFault: 65_536 };

function spendShared(batch: Batch): void {
  const spent = batch.derived('steps of dimensions', () => ({ steps: 0 }));
  spent.steps += STEPS_PER_WATCH;
  if (spent.steps > SHARED_STEPS_MAX) throw new Error('the index has done its share of the work');
}

/** A dimension's least and greatest value in each row of a batch, or NaN where it has none. */
export interface RowRanges {
  readonly leasts: Float64Array;
  readonly mosts: Float64Array;
  /** The rows with a bad value, which the queries have to see so as to report it. */
  readonly faulty: number[];
  /** If this is present, call it before looking at a row. It reads the row, and may add it to `faulty`. */
  readonly prepare?: (row: number) => void;
}

type Read = (scope: RowScope, faulty: number[]) => Pick<RowRanges, 'leasts' | 'mosts'>;

/** Compiles to each row's range. `number` gives undefined for a bad value, and `quick` spares rows the general way. */
function compileRanges(
  expr: Expr,
  number: (value: Atomic) => number | undefined,
  quick = (batch: Batch): Float64Array => new Float64Array(batch.length).fill(NaN),
): Read {
  const values = compileValues(expr, compiler);
  return (scope, faulty) => {
    const known = quick(scope.batch);
    if (!known.includes(NaN)) return { leasts: known, mosts: known };
    const leasts = known.slice();
    const mosts = known.slice();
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

function isNoNumber(value: Atomic): boolean {
  return toNumeric(value) === undefined;
}

/**
 * A dimension of the index is something that queries test, such as a column or a position's pixel, as a number for each
 * row. It is worked out once for all the queries.
 */
export class Dimension {
  readonly sample = new ValueSample();
  /** The number that stands for each text that queries compare the dimension with. */
  readonly codes = new Map<string, number>();
  readonly #scope: RowScope;
  #faulty: number[] = [];
  #wholeRowsLeft = ROWS_READ_WHOLE.atFirst;
  /** The batch whose shared steps the current work counts towards. */
  #paying = NO_ROWS;
  /** The compiled reader. It is undefined until first used, and null once it has failed. */
  #read: Read | null | undefined;

  constructor(
    /** Whether the dimension only reads columns, and computes nothing that could take long. */
    readonly isCheap: boolean,
    private readonly compile: (dimension: Dimension) => Read,
    datasets: Datasets,
  ) {
    const report = (_: string, __: Batch, row: number): void => void this.#faulty.push(row);
    this.#scope = new RowScope({ report }, () => datasets);
    if (!isCheap) this.#scope.work.watch = () => spendShared(this.#paying);
  }

  codeOf(text: string): number {
    if (!this.codes.has(text)) this.codes.set(text, this.codes.size);
    return this.codes.get(text) as number;
  }

  /** Reads a batch. Unless it `isKey`, a computed dimension may put off each row until that is asked for. */
  read(batch: Batch, isKey: boolean): RowRanges {
    if (!this.isCheap && !isKey && this.#wholeRowsLeft <= 0) return this.#readOnDemand(batch);
    this.#wholeRowsLeft -= batch.length;
    const ranges = this.#rangesOf(batch, batch);
    this.sample.add(ranges.leasts, ranges.mosts);
    return ranges;
  }

  #readOnDemand(batch: Batch): RowRanges {
    const leasts = new Float64Array(batch.length);
    const mosts = new Float64Array(batch.length);
    const isRead = new Uint8Array(batch.length);
    const faulty: number[] = [];
    const prepare = (row: number): void => {
      if (isRead[row]) return;
      isRead[row] = 1;
      const own = this.#rangesOf(batch.slice(row, row + 1), batch);
      leasts[row] = own.leasts[0];
      mosts[row] = own.mosts[0];
      if (own.faulty.length > 0) faulty.push(row);
    };
    return { leasts, mosts, faulty, prepare };
  }

  #rangesOf(batch: Batch, paying: Batch): RowRanges {
    const scope = this.#scope;
    const faulty: number[] = [];
    this.#faulty = faulty;
    this.#paying = paying;
    scope.work.startBatch();
    scope.batch = batch;
    try {
      if (this.#read !== null) return { ...(this.#read ??= this.compile(this))(scope, faulty), faulty };
    } catch {
      // The dimension has passed a limit or refused a value. That must fail only the queries that get so far, so from
      // here on every row matches.
      this.#read = null;
    } finally {
      scope.release();
      this.#paying = NO_ROWS;
      if (faulty.length > 0) this.#wholeRowsLeft = ROWS_READ_WHOLE.afterFault;
    }
    const [leasts, mosts] = [-Infinity, Infinity].map((end) => new Float64Array(batch.length).fill(end));
    return { leasts, mosts, faulty: [] };
  }
}

/** Makes the dimensions of an index. Equal expressions get the same dimension. */
export class Dimensions {
  readonly #byKey = new Map<string, Dimension>();

  constructor(readonly datasets: Datasets) {}

  number(expr: Expr): Dimension {
    return this.#of('number', [expr], () => {
      const column = columnOf(expr, true);
      const rounded = (value: Atomic): number | undefined => {
        const number = toNumeric(value);
        return number === undefined ? undefined : Number(number);
      };
      return compileRanges(expr, rounded, column && ((batch) => column(batch).numbers()));
    });
  }

  /** The code of a text. A number or a truth value doesn't compare as text, so it counts as a bad value. */
  text(expr: Expr): Dimension {
    return this.#of('text', [expr], ({ codes }) =>
      compileRanges(expr, (value) => (isText(value) ? (codes.get(textOf(value)) ?? NaN) : undefined)),
    );
  }

  /** A condition, as 1 where it holds and 0 where it doesn't. */
  truth(expr: Expr): Dimension {
    return this.#of('truth', [expr], () => {
      const holds = compiler.truth(expr);
      return (scope) => {
        const points = new Float64Array(scope.batch.length);
        for (let row = 0; row < points.length; row++) {
          scope.row = row;
          points[row] = Number(holds(scope));
        }
        return { leasts: points, mosts: points };
      };
    });
  }

  /** The range of the constants with which a row passes a comparison. */
  constants(form: SolvedComparison): Dimension {
    const key = `constants ${form.operator} ${form.isAbove}`;
    const compile = (): Read => {
      const tested = compileValues(form.tested, compiler);
      const base = compileValues(form.base, compiler);
      return (scope, faulty) => {
        const leasts = new Float64Array(scope.batch.length);
        const mosts = new Float64Array(scope.batch.length);
        for (let row = 0; row < leasts.length; row++) {
          scope.row = row;
          const testedValues = tested(scope);
          const baseValues = base(scope);
          if (baseValues.length > 1 || testedValues.some(isNoNumber) || baseValues.some(isNoNumber)) faulty.push(row);
          const interval = passingConstants(form, testedValues, baseValues);
          leasts[row] = interval?.[0] ?? NaN;
          mosts[row] = interval?.[1] ?? NaN;
        }
        return { leasts, mosts };
      };
    };
    return this.#of(key, [form.tested, form.base], compile, true);
  }

  /** A coordinate as sky functions take it. */
  degrees(angle: Expr): Dimension {
    return this.#of('degrees', [angle], () => {
      const degreesIn = compileAllDegrees(angle, 'ICRS', compiler);
      return (scope) => {
        const degrees = degreesIn(scope);
        return { leasts: degrees, mosts: degrees };
      };
    });
  }

  /** The HEALPix pixel of a position. */
  pixel(position: readonly Expr[]): Dimension {
    return this.#of('pixel', position, () => {
      const anglesIn = position.map((angle) => compileAllDegrees(angle, 'ICRS', compiler));
      return (scope, faulty) => {
        const [ras, decs] = anglesIn.map((angleIn) => angleIn(scope));
        const pixels = new Float64Array(ras.length).fill(NaN);
        for (let row = 0; row < pixels.length; row++) {
          const ra = ras[row];
          const dec = decs[row];
          if (ra >= 0 && ra <= 360 && Math.abs(dec) <= 90) pixels[row] = shortPixelAt(ra, dec);
          else if (!Number.isNaN(ra) && !Number.isNaN(dec)) faulty.push(row);
        }
        return { leasts: pixels, mosts: pixels };
      };
    });
  }

  #of(kind: string, exprs: readonly Expr[], compile: (dimension: Dimension) => Read, computes = false): Dimension {
    const paths = exprs.map((expr) => columnPathOf(expr, kind !== 'truth'));
    const key = kind + exprs.map((expr, i) => paths[i]?.key ?? fingerprint(expr)).join();
    const isCheap = !computes && !paths.includes(undefined);
    let dimension = this.#byKey.get(key);
    if (!dimension) this.#byKey.set(key, (dimension = new Dimension(isCheap, compile, this.datasets)));
    return dimension;
  }
}
