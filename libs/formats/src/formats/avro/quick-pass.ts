/** What the compiled code needs to know of an Avro type. */
export interface TypeStructure {
  readonly encoding: string;
  readonly isUnion: boolean;
  readonly parts: readonly TypeStructure[];
}

/** Returns the end of some fields that start at `at`, or -1 if one of them is unusual or faulty. */
export type QuickPass = (bytes: Buffer, at: number) => number;

/** The most fields in one compiled function, since V8 optimizes no function that is much longer. */
export const QUICK_FIELDS_MAX = 128;

/** Returns the code that passes a whole number of up to `safeBytes`, which is sure to be in range. */
function passNumber(safeBytes: number): string {
  return `for (end = at + ${safeBytes}; bytes[at++] >= 128; ) if (at === end) return -1;`;
}

/** The code that passes a usual value. For a string, that is up to 63 characters of ASCII. */
const CODE: Partial<Record<string, string>> = {
  null: '',
  float: 'at += 4;',
  double: 'at += 8;',
  boolean: 'if (bytes[at++] > 1) return -1;',
  int: passNumber(4),
  long: passNumber(9),
  string: `byte = bytes[at++];
    if (byte & 129) return -1;
    for (end = at + (byte >> 1); at < end; ) if (bytes[at++] >= 128) return -1;`,
};

/** Whether the type has code in the table above, or is a union of two such types. */
export function isQuick({ isUnion, encoding, parts }: TypeStructure): boolean {
  return isUnion ? parts.length === 2 && parts.every(isQuick) : encoding in CODE;
}

function codeOf({ isUnion, encoding, parts }: TypeStructure): string {
  if (!isUnion) return CODE[encoding] as string;
  const [first, second] = parts.map(codeOf);
  return `byte = bytes[at++]; if (byte === 2) { ${second} } else if (byte === 0) { ${first} } else return -1;`;
}

/** Compiles the fields' checks to one function. It is made of the fixed pieces above, never of a schema's text. */
export function compileQuickPass(fields: readonly TypeStructure[]): QuickPass {
  const body = `let byte = 0, end = 0;\n${fields.map(codeOf).join('\n')}\nreturn at <= bytes.length ? at : -1;`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval
  return new Function('bytes', 'at', body) as QuickPass;
}
