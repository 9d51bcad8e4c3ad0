export type Attributes = Readonly<Record<string, string | undefined>>;

/** Thrown for a fault in a VOTable's markup. The parser catches it and adds the place. */
export class VotableError extends Error {}

/** Writes an attribute with a space before it, or nothing if it has no value. */
export function attribute(name: string, value: string | undefined): string {
  return value ? ` ${name}="${value.replace(/[&<"\t\n\r]/g, (special) => `&#${special.charCodeAt(0)};`)}"` : '';
}
