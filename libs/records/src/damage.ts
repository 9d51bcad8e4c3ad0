import { NewerFormat } from '#common';

/** Thrown for a stored record that fails its checksum or is inconsistent. */
export class DamagedRecord extends Error {
  constructor(reason: string, options?: ErrorOptions) {
    super(`a stored record is damaged: ${reason}`, options);
  }
}

export function requireSound(isSound: boolean, reason: string): void {
  if (!isSound) throw new DamagedRecord(reason);
}

/** Records are checked before they are stored, so any error in decoding one is damage, unless its format is newer. */
export function throwAsDamage(error: unknown): never {
  if (error instanceof DamagedRecord || error instanceof NewerFormat) throw error;
  throw new DamagedRecord((error as Error).message, { cause: error });
}

export function decoding<Result>(decode: () => Result): Result {
  try {
    return decode();
  } catch (error) {
    return throwAsDamage(error);
  }
}

export function areCounts(...values: unknown[]): boolean {
  return values.every((value) => Number.isSafeInteger(value) && (value as number) >= 0);
}
