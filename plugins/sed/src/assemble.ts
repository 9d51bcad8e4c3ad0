import { defineOperator } from 'starglobe/sdk';
import { PHOTOMETRY, toPhotometry, toPoints, type Point } from './photometry.js';
import { Queue } from './queue.js';

const ROW = { type: 'integer', description: "The object's place in the input list." } as const;
const OBJECT = { row: ROW, id: { type: 'string', description: "The object's name." }, ...PHOTOMETRY } as const;

/** An object that only one stream has brought so far. */
interface Waiting {
  readonly row: number;
  readonly id: string;
  readonly points: Point[];
}

export const numberRows = defineOperator({
  description: 'Numbers the items of an input list from 1, for assembleSed.',
  inputs: { items: {} },
  outputs: { row: ROW },
  open: ({ state, writer }) => ({
    next() {
      const row = (state.get<number>('rows') ?? 0) + 1;
      state.set('rows', row);
      writer.forward({ row });
    },
  }),
});

export const assembleSed = defineOperator({
  description: `Joins two matchers' photometry of the same input list into one item for each object.

    Its results are of the kind that it reads, so for more catalogues it takes another assembleSed as a stream. Objects
    come out by their rows and points by their wavelengths, however the streams interleave. An object that only one
    stream has comes out with that one's points.

    In each stream the rows must rise; an item whose row doesn't is set aside, as is one with lists of different lengths.
    A row with two different ids gives no result, and is reported. The state holds only the objects by which one stream
    is ahead of the other.`,
  clock: 'row',
  inputs: { first: OBJECT, second: OBJECT },
  outputs: OBJECT,
  open({ state, writer, setTimer }) {
    const waiting = new Queue<Waiting>(state);
    const latestRow = (stream: string): number => state.get<number>(stream) ?? -Infinity;

    function write(row: number, id: string, points: Point[]): void {
      writer.write({ row, id, ...toPhotometry(points.sort((a, b) => a.wavelength - b.wavelength)) });
    }

    /** The first to wait is alone for good once both streams are past its row. The others need no timers until then. */
    function watchFirst(): void {
      const first = waiting.peek();
      if (first) setTimer(first.row + 1);
    }

    function releaseBefore(row: number): void {
      for (let alone = waiting.peek(); alone && alone.row < row; alone = waiting.peek()) {
        write(alone.row, alone.id, alone.points);
        waiting.dropFirst();
      }
    }

    return {
      next({ row, id, ...photometry }, stream) {
        if (row <= latestRow(stream))
          throw new RangeError(`the rows of the ${stream} stream must rise, but ${row} follows ${latestRow(stream)}`);
        state.set(stream, row);
        const points = toPoints(photometry);
        if (latestRow(stream === 'first' ? 'second' : 'first') < row) {
          waiting.push({ row, id, points });
          return watchFirst();
        }
        const other = waiting.peek();
        if (other?.row !== row) return write(row, id, points);
        waiting.dropFirst();
        watchFirst();
        if (other.id !== id) throw new RangeError(`the row ${row} is both "${[id, other.id].sort().join('" and "')}"`);
        write(row, id, stream === 'first' ? [...points, ...other.points] : [...other.points, ...points]);
      },
      timer(row) {
        releaseBefore(row);
        watchFirst();
      },
      close: () => releaseBefore(Infinity),
    };
  },
});
