import { BoundedCache } from '#common';
import type { StreamInfo } from '#control';
import { declaredSchemaOf, type DeclaredSchema } from '#formats';

const schemas = new BoundedCache<{ readonly declared?: DeclaredSchema }>(100);

/** Schemas are cached by their text, since each request brings a copy, and compiling it outweighs a few items. */
export function schemaOfStream({ name, schema, columns }: StreamInfo): DeclaredSchema | undefined {
  if (schema === undefined && !columns) return undefined;
  const declaration = { name, schema, columns };
  return schemas.get(JSON.stringify(declaration), () => ({ declared: declaredSchemaOf(declaration, 'schema') }))
    .declared;
}
