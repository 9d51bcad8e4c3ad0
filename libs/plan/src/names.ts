/** A rule may be called "C:1", and its results are a stream. Names of topics and files can't have the colon. */
export const STREAM_NAME_PATTERN = /^[A-Za-z0-9][\w.:-]{0,127}$/;
export const STREAM_NAME_RULE = 'up to 128 letters, digits, "_", ".", ":" and "-", starting with a letter or digit';

/** The name of one of several fields that a schema gives the same name, counted from 1. No Avro name has the "#". */
export function repeatedName(name: string, number: number): string {
  return `${name}#${number}`;
}

interface NamedField {
  readonly name: string;
  readonly children: readonly NamedField[];
}

/** Whether one of these fields, or of those below them, has such a name. */
export function hasRepeatedName(fields: readonly NamedField[]): boolean {
  return fields.some(({ name, children }) => /#\d+$/.test(name) || hasRepeatedName(children));
}

/** Peers, labels, catalogues, regions, and the names in plans and scenarios. */
export const NAME_PATTERN = /^[A-Za-z0-9][\w.-]{0,127}$/;
export const NAME_RULE = 'up to 128 letters, digits, "_", "." and "-", starting with a letter or digit';
