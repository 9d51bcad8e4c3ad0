import type * as Flechette from '@uwdata/flechette';

export type Buffers = Partial<
  Pick<Flechette.Batch<unknown>, 'values' | 'offsets' | 'children' | 'validity' | 'nullCount'>
>;

/** The library is loaded on first use, so that other formats start without it. */
export function flechette(): typeof Flechette {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require('@uwdata/flechette') as typeof Flechette;
}

/** Wraps finished buffers as an Arrow array. It has no nulls unless the buffers include a validity bitmap. */
export function arrowArray(type: Flechette.DataType, length: number, buffers: Buffers): Flechette.Batch<unknown> {
  const Kind = flechette().batchType(type) as new (options: object) => Flechette.Batch<unknown>;
  return new Kind({ type, length, nullCount: 0, validity: new Uint8Array(), ...buffers });
}

/** Writes a whole IPC stream: the schema, a record batch if there are arrays, and the end marker. */
export function arrowStream(fields: Flechette.Field[], arrays?: readonly Flechette.Batch<unknown>[]): Buffer {
  const { Column, Table, tableToIPC } = flechette();
  const columns = fields.map(({ type }, i) => new Column(arrays ? [arrays[i]] : [], type));
  const bytes = tableToIPC(new Table({ fields }, columns), { format: 'stream' }) as Uint8Array;
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
