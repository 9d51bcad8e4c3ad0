/** A stream's name may have a colon, as the results of a rule "C:1" do. Names of topics and files can't have one. */
export const STREAM_NAME_PATTERN = /^[A-Za-z0-9][\w.:-]{0,127}$/;
export const STREAM_NAME_RULE = 'up to 128 letters, digits, "_", ".", ":" and "-", starting with a letter or digit';

/** Names one of several fields that have the same name in a schema, counted from 1. No Avro name has a "#". */
export function repeatedName(name: string, number: number): string {
  return `${name}#${number}`;
}

interface NamedField {
  readonly name: string;
  readonly children: readonly NamedField[];
}

/** Whether any of these fields, or any field below them, has a name that `repeatedName` has made. */
export function hasRepeatedName(fields: readonly NamedField[]): boolean {
  return fields.some(({ name, children }) => /#\d+$/.test(name) || hasRepeatedName(children));
}

/** The pattern for the names of peers, labels, catalogues and regions, and for those in plans and scenarios. */
export const NAME_PATTERN = /^[A-Za-z0-9][\w.-]{0,127}$/;
export const NAME_RULE = 'up to 128 letters, digits, "_", "." and "-", starting with a letter or digit';
