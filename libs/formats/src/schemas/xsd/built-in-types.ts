import type { ColumnSpec, DeclaredType } from '#plan';

const NAMES: Partial<Record<DeclaredType, string>> = {
  boolean: 'boolean',
  smallint: 'byte unsignedByte short',
  integer: 'int unsignedShort',
  bigint: 'long unsignedInt unsignedLong integer positiveInteger negativeInteger nonPositiveInteger nonNegativeInteger',
  real: 'float',
  double: 'double decimal',
  text: `string normalizedString token language Name NCName NMTOKEN ID IDREF QName anyURI
    date time dateTime duration gYear gYearMonth gMonth gMonthDay gDay`,
  blob: 'base64Binary hexBinary',
};

export const BUILT_IN_TYPES: ReadonlyMap<string, DeclaredType> = new Map(
  Object.entries(NAMES).flatMap(([type, names]) => names.split(/\s+/).map((name) => [name, type as DeclaredType])),
);

/** The drafts of XML Schema wrote `unsigned-long`. */
export function builtInType(written: string): Pick<ColumnSpec, 'type' | 'hex'> | undefined {
  const name = written.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  const type = BUILT_IN_TYPES.get(name);
  return type && { type, ...(name === 'hexBinary' && { hex: true }) };
}
