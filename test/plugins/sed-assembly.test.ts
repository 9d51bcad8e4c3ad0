import { Readable } from 'node:stream';
import fc from 'fast-check';
import { createWriter, readInput } from '#formats';
import { describeProblem, QueryRunner } from '#operators';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { LocalPlugins } from '../../apps/cli/src/plugins/local-plugins.js';
import { parsed } from '../support/plugins.js';

const plugins = new LocalPlugins([], {});
afterAll(() => plugins.close());

const query = compileQuery('ext:assembleSed(ext:assembleSed(stream("a"), stream("b")), stream("c"))', plugins.library);

/** A point's flux says which stream it is from. */
function objectOf(row: number, points: { wavelength: number; flux: number }[]) {
  const lists = {
    wavelength: points.map(({ wavelength }) => wavelength),
    flux: points.map(({ flux }) => flux),
    error: points.map(({ flux }) => flux / 10),
  };
  return { row, id: `17058711552393232${row}`, ...(points.length > 0 && lists) };
}

/** A result has its lists also where they have no members. */
function withLists(object: object) {
  return { wavelength: [], flux: [], error: [], ...object };
}

/** Each turn gives a stream's next item, or ends it, and then hands over to a runner that has only the checkpoint. */
async function assemble(streams: object[][], turns: number[]) {
  const writer = createWriter('ndjson', layoutOf(query), { isLive: true });
  const checkpoint = new Map<string, unknown>();
  const positions = [0, 0, 0];
  const sizes: number[] = [];
  let runner = new QueryRunner(query, new Map(), plugins.host);
  let output = '';
  for (const stream of turns) {
    const item = streams[stream][positions[stream]++];
    if (item === undefined) output += writer.write(await runner.end(stream));
    else {
      const chunks = Readable.from([Buffer.from(`${JSON.stringify(item)}\n`)]);
      for await (const { batch } of readInput({ source: 'test', chunks, options: { format: 'ndjson' } }))
        output += writer.write(await runner.push(batch, undefined, stream));
    }
    for (const [key, value] of runner.takeChanges()) {
      if (value === undefined) checkpoint.delete(key);
      else checkpoint.set(key, structuredClone(value));
    }
    sizes.push(checkpoint.size);
    runner = new QueryRunner(query, new Map(structuredClone([...checkpoint])), plugins.host);
  }
  return { results: parsed(output), problems: runner.problems.list().map(describeProblem), sizes };
}

test('three streams that lack any objects give the same results in any interleaving, across hand-overs', async () => {
  const wavelengths = fc.option(fc.array(fc.integer({ min: 1, max: 4 }), { maxLength: 2 }), { freq: 3 });
  const cases = fc
    .array(fc.tuple(wavelengths, wavelengths, wavelengths), { minLength: 1, maxLength: 6 })
    .chain((rows) => {
      const turns = [0, 1, 2].flatMap((stream) => [stream, ...rows.filter((row) => row[stream]).map(() => stream)]);
      return fc.tuple(fc.constant(rows), fc.shuffledSubarray(turns, { minLength: turns.length }));
    });
  await fc.assert(
    fc.asyncProperty(cases, async ([rows, turns]) => {
      const pointsOf = (row: number, stream: number) =>
        (rows[row][stream] ?? []).map((wavelength) => ({ wavelength, flux: stream + 1 }));
      const streams = [0, 1, 2].map((stream) =>
        rows.flatMap((own, row) => (own[stream] ? [objectOf(row, pointsOf(row, stream))] : [])),
      );
      const expected = rows.flatMap((own, row) => {
        const points = [0, 1, 2].flatMap((stream) => pointsOf(row, stream));
        return own.some(Boolean)
          ? [
              objectOf(
                row,
                points.toSorted((a, b) => a.wavelength - b.wavelength),
              ),
            ]
          : [];
      });
      const { results, problems } = await assemble(streams, turns);
      expect({ results, problems }).toEqual({ results: expected.map(withLists), problems: [] });
    }),
    { seed: 1, numRuns: 25 },
  );
});

test('streams that keep pace give each object at once, and the state does not grow', async () => {
  const objects = Array.from({ length: 10 }, (_, row) => objectOf(row, []));
  const turns = objects.flatMap(() => [0, 1, 2]);
  const { results, sizes } = await assemble([objects, objects, objects], turns);
  expect(results).toEqual(objects.map(withLists));
  expect(sizes.slice(-3)).toEqual(sizes.slice(3, 6));
});

test('an item with a repeated row or uneven lists is set aside, and the object keeps its other points', async () => {
  const [first, second] = [1, 2].map((row) => objectOf(row, [{ wavelength: 1, flux: 1 }]));
  const streams = [[first, first], [{ ...second, flux: [1, 2] }], [second]];
  const { results, problems } = await assemble(streams, [0, 0, 0, 1, 1, 2, 2]);
  expect(results).toEqual([first, second]);
  expect(problems.join()).toContain('the rows of the first stream must rise, but 1 follows 1');
});
