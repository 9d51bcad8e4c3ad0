import { handsOnItems } from '#containment';
import type { ParsedPart } from '#formats';
import type { BoundedInput } from '#scheduler';
import { isPipe, readFiles } from '../files/input-files.js';
import { warn } from '../terminal/report.js';
import type { RunJob } from './jobs.js';
import type { FileStream } from './streams.js';

/** A query costs a little for each batch that it has a match in, so many queries get larger batches. */
const MANY_QUERIES = { count: 100, pageBytes: 2 ** 20 };

/** Makes a stream's files the input of these jobs. */
export function fileInput(stream: FileStream, jobs: readonly RunJob[]): BoundedInput {
  const { name, files, schema } = stream;
  const isPiped = files.some(isPipe);
  const scanCount = jobs.flatMap(({ streams }) => streams).filter((own) => own === stream).length;
  const pageBytes = scanCount >= MANY_QUERIES.count && !isPiped ? MANY_QUERIES.pageBytes : undefined;
  const dropsPackets = jobs.every(({ query, format }) => format !== 'tar' && !handsOnItems(query));
  return {
    stream: name,
    schema: schema?.fields,
    hasOneHeader: files.length === 1,
    isPiped,
    read(wanted) {
      const parts = readFiles(files, name, { schema, pageBytes, wanted, dropsPackets });
      // This is no generator, since a generator would keep each part alive while the next is parsed.
      return {
        async next(): Promise<IteratorResult<ParsedPart, void>> {
          const next = await parts.next();
          if (!next.done) next.value.notes.forEach(warn);
          return next;
        },
      };
    },
  };
}
