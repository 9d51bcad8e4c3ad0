import { tableFromIPC } from '@uwdata/flechette';
import { BatchBuilder, Structure, TEXT_TOKENS, Token, type Batch, type Label } from '#batch';
import { createWriter, type OutputFormat } from '#formats';
import { QueryRunner } from '#operators';
import { layoutOf } from '#plan';
import { compileQuery, type QueryTable } from '#query';

export const TYPED_FORMATS = ['votable', 'fits', 'arrow'] as const;

/** The stream "s", of which the compiler knows these items. */
export function streamOf(batches: readonly Batch[]): QueryTable {
  const structure = new Structure();
  for (const batch of batches) structure.observe(batch);
  return { kind: 'stream', name: 's', fields: () => structure.items };
}

/** Runs a query over the batches, and writes its results. */
export async function tableOf(
  format: OutputFormat,
  batches: readonly Batch[],
  text = 'stream("s")',
  isLive = false,
  tables: readonly QueryTable[] = [],
) {
  const query = compileQuery(text, undefined, tables);
  const warnings: string[] = [];
  const runner = new QueryRunner(query);
  const writer = createWriter(format, layoutOf(query), { isLive, warn: (message) => warnings.push(message) });
  const pieces = [writer.head];
  for (const batch of batches) pieces.push(writer.write(await runner.push(batch)));
  pieces.push(writer.write(await runner.end()), ...writer.close());
  return { bytes: Buffer.concat(pieces), warnings };
}

/** Rows with the one field `x`, which has this declaration. An empty text is a missing value. */
export function declaredColumn(declaration: Partial<Label>, texts: readonly (string | readonly string[])[]): Batch {
  const builder = new BatchBuilder();
  const { declared } = declaration;
  const token = TEXT_TOKENS[declared === 'bytes' ? 'string' : 'number'];
  for (const cell of texts) {
    builder.open(new Token({ kind: 'element', name: 'item' }));
    for (const text of [cell].flat()) {
      builder.open(new Token({ kind: 'element', name: 'x', listed: Array.isArray(cell) || undefined, ...declaration }));
      builder.value(token, text);
      builder.close();
    }
    builder.close();
    builder.endItem();
  }
  return builder.toBatch(() => 'a row');
}

/** Each column of an Arrow stream, as flechette reads it. */
export function arrowColumns(bytes: Buffer) {
  const table = tableFromIPC(new Uint8Array(bytes), { useBigInt: true });
  const nameOf = (type): string =>
    type.children
      ? `list of ${nameOf(type.children[0].type)}`
      : type.bitWidth
        ? `${type.signed ? '' : 'u'}int${type.bitWidth}`
        : type.precision
          ? `float${32 * type.precision}`
          : { 4: 'binary', 5: 'string', 6: 'boolean' }[type.typeId];
  const plain = (value) => (value !== null && typeof value === 'object' ? [...value] : value);
  return Object.fromEntries(
    table.schema.fields.map(({ name, type, metadata }, i) => [
      name,
      { type: nameOf(type), ...Object.fromEntries(metadata ?? []), values: [...table.getChildAt(i)].map(plain) },
    ]),
  );
}
