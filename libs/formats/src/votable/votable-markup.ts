export type Attributes = Readonly<Record<string, string | undefined>>;

/** A fault in a VOTable's markup. The parser adds where it is. */
export class VotableError extends Error {}

/** An attribute with the space before it, or nothing if it has no value. */
export function attribute(name: string, value: string | undefined): string {
  return value ? ` ${name}="${value.replace(/[&<"\t\n\r]/g, (special) => `&#${special.charCodeAt(0)};`)}"` : '';
}
