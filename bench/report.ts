import { cpus } from 'node:os';

export function machine(): string {
  return `Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}.`;
}

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(share * values.length)];
}

export function judge(claim: string, holds: boolean): void {
  console.log(`${holds ? 'met:   ' : 'MISSED:'} ${claim}`);
  if (!holds) process.exitCode = 1;
}
