import { Readable } from 'node:stream';
import type { Batch, Label, Node } from '#batch';
import {
  createWriter,
  InputError,
  readInput,
  type DeclaredSchema,
  type OutputFormat,
  type ParsedPart,
  type ReadOptions,
  type SchemaSource,
  type Wanted,
} from '#formats';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';

/** A node as plain data: all that a query could find out about it. */
export interface Tree extends Label {
  readonly text?: string;
  readonly children?: Tree[];
}

export interface Setting {
  readonly options?: ReadOptions;
  readonly schema?: DeclaredSchema;
  readonly schemas?: SchemaSource;
  readonly wanted?: Wanted;
  readonly dropsPackets?: boolean;
  readonly pageBytes?: number;
  /** The sizes of the chunks, used in turn. Without them, the input is one chunk. */
  readonly sizes?: readonly number[];
}

export interface Reading {
  readonly parts: ParsedPart[];
  readonly batches: Batch[];
  readonly notes: string[];
  /** An InputError's message. Any other error fails the test. */
  readonly error?: string;
}

function* cut(bytes: Buffer, sizes: readonly number[]): Generator<Buffer> {
  for (let at = 0, i = 0; at < bytes.length; i++) yield bytes.subarray(at, (at += sizes[i % sizes.length]));
}

export async function read(source: string, content: string | Buffer, setting: Setting = {}): Promise<Reading> {
  const { sizes = [Infinity], ...rest } = setting;
  const parts: ParsedPart[] = [];
  let error: string | undefined;
  try {
    const chunks = Readable.from(cut(Buffer.from(content), sizes));
    for await (const part of readInput({ source, chunks, ...rest })) parts.push(part);
  } catch (thrown) {
    if (!(thrown instanceof InputError)) throw thrown;
    error = thrown.message;
  }
  return { parts, batches: parts.map((part) => part.batch), notes: parts.flatMap((part) => part.notes), error };
}

function treeOf(node: Node): Tree {
  const { label, children, firstCell } = node.shape;
  if (label.kind !== 'element') return { ...label, text: node.cells.text(node.base, firstCell) };
  return { ...label, children: children.map((child) => treeOf(node.at(child))) };
}

export function treesOf(batches: readonly Batch[]): Tree[] {
  return batches.flatMap((batch) => Array.from({ length: batch.length }, (_, row) => treeOf(batch.node(row))));
}

export function write(format: OutputFormat, batches: readonly Batch[], query = 'stream("s")', isLive = false): string {
  const writer = createWriter(format, layoutOf(compileQuery(query)), { isLive });
  return Buffer.concat([writer.head, ...batches.map((batch) => writer.write(batch)), ...writer.close()]).toString();
}

export function objectsOf(batches: readonly Batch[]): Record<string, unknown>[] {
  return write('ndjson', batches)
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** The batches of an input that must have no fault. */
export async function batchesOf(...input: Parameters<typeof read>): Promise<Batch[]> {
  const { batches, error } = await read(...input);
  expect(error).toBeUndefined();
  return batches;
}

/** The items of an input that must have no fault, as NDJSON shows them. */
export async function items(...input: Parameters<typeof read>): Promise<Record<string, unknown>[]> {
  return objectsOf(await batchesOf(...input));
}

export async function errorOf(...input: Parameters<typeof read>): Promise<string | undefined> {
  return (await read(...input)).error;
}
