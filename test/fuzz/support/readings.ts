import { deepEqual, ok } from 'node:assert';
import { isUtf8 } from 'node:buffer';
import { parseNumeric, type Batch } from '#batch';
import { createWriter, decodeDocument } from '#formats';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { read, treesOf, type Reading, type Setting } from '../../formats/support/read.js';
import type { Mutator } from './mutator.js';

const WHOLE_ITEMS = layoutOf(compileQuery('stream("s")'));

/** Compares more quickly than Jest, which is called only to describe a difference. */
export function expectSame(actual: unknown, expected: unknown) {
  if (JSON.stringify(actual) !== JSON.stringify(expected)) expect(actual).toEqual(expected);
}

function outcomeOf({ batches, notes, error }: Reading) {
  return { error, notes, items: treesOf(batches) };
}

/** Asks for all that a query or a writer could ask for. */
export function useFully(batch: Batch) {
  for (const [row, base] of batch.bases.entries()) {
    for (let cell = 0; cell < batch.shape(row).endCell; cell++) {
      const number = batch.cells.number(base, cell);
      if (!Number.isNaN(number)) deepEqual(number, Number(parseNumeric(batch.cells.text(base, cell))));
    }
    batch.packet(row);
  }
  return (['xml', 'ndjson'] as const).map((format) => createWriter(format, WHOLE_ITEMS, { isLive: true }).write(batch));
}

/** Reads an input, and checks what holds for every format. Any error but an InputError is thrown. */
export async function readChecked(source: string, bytes: Buffer, mutator: Mutator, setting: Setting = {}) {
  const reading = await read(source, bytes, setting);
  const outcome = outcomeOf(reading);
  ok(outcome.error?.startsWith(source) ?? true, 'an error starts with its place');
  ok(reading.batches.flatMap(useFully).every(isUtf8), 'what is written is UTF-8');
  const sizes = mutator.chunkSizes().map((size) => size * Math.ceil(bytes.length / 5000));
  expectSame(outcomeOf(await read(source, bytes, { ...setting, sizes })), outcome);
  const documents = reading.parts.flatMap((part) => [...part.documents()]);
  expectSame(treesOf(documents.map((document) => decodeDocument(document, 'a document'))), outcome.items);
  return { ...reading, ...outcome, verdict: outcome.error === undefined ? 'accepted' : 'refused' } as const;
}

/** What an input gives while one of its reader's methods is replaced. */
export async function readWith<Owner>(owner: Owner, method: Partial<Owner>, ...input: Parameters<typeof read>) {
  const originals = Object.getOwnPropertyDescriptors(owner);
  Object.assign(owner as object, method);
  return outcomeOf(await read(...input).finally(() => Object.defineProperties(owner, originals)));
}
