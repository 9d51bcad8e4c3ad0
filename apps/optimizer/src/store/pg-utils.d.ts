declare module 'pg/lib/utils' {
  /** A parameter as pg sends it. */
  export function prepareValue(value: unknown): string | Buffer | null;
}
