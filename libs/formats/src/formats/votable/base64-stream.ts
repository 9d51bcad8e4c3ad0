/** Java writes the CR of a line break as a character reference. */
const CHARACTER_REFERENCE = /&#(\d{1,3}|x[\dA-Fa-f]{1,2});/g;

/** Decodes base64 that comes in pieces. Padding may stand anywhere, since some writers encode block by block. */
export class Base64Stream {
  /** The digits that don't fill a group of four yet. */
  #rest = '';

  /** Reads up to the first character that is no base64. Returns its index, and the bytes of the whole groups. */
  decode(written: string): { readonly length: number; readonly chunks: Buffer[] } {
    const text = written.replace(CHARACTER_REFERENCE, (reference, code: string) =>
      String.fromCharCode(Number(`0${code}`)).padEnd(reference.length),
    );
    const offender = text.search(/[^A-Za-z\d+/= \t\r\n]/);
    const length = offender < 0 ? text.length : offender;
    const runs = (this.#rest + text.slice(0, length).replace(/\s+/g, '')).split(/=+/);
    const last = runs.pop() as string;
    const whole = last.length - (last.length % 4);
    this.#rest = last.slice(whole);
    return { length, chunks: [...runs, last.slice(0, whole)].map((run) => Buffer.from(run, 'base64')) };
  }
}
