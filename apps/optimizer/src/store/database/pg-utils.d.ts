declare module 'pg/lib/utils' {
  /** Turns a parameter into what pg sends for it. */
  export function prepareValue(value: unknown): string | Buffer | null;
}
