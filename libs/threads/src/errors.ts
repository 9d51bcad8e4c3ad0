export type ErrorClass = abstract new (...parameters: never[]) => Error;

/** An error on its way to another thread. */
export interface SentError {
  /** The index of the error's class in the list that both threads have, or -1 for any other class. */
  readonly kind: number;
  readonly message: string;
  readonly stack?: string;
  readonly members: object;
}

/** A call failed because its thread has crashed, has run out of memory, or was ended. */
export class ThreadEnded extends Error {
  constructor(
    message: string,
    readonly isOutOfMemory = false,
  ) {
    super(message);
  }
}

/** A library's error may have any property, such as a socket, and not all can be copied to another thread. */
function canBeCopied(value: unknown): boolean {
  try {
    structuredClone(value);
    return true;
  } catch {
    return false;
  }
}

export function toSent(thrown: unknown, classes: readonly ErrorClass[]): SentError {
  const error = thrown as Partial<Error> | null | undefined;
  const members = error && typeof error === 'object' ? Object.entries({ ...error, name: error.name }) : [];
  return {
    kind: classes.findIndex((own) => thrown instanceof own),
    message: error?.message ?? String(thrown),
    stack: error?.stack,
    members: Object.fromEntries(members.filter(([, value]) => canBeCopied(value))),
  };
}

export function fromSent({ kind, message, stack, members }: SentError, classes: readonly ErrorClass[]): Error {
  const error = Object.assign(new Error(message), members, { stack });
  return kind < 0 ? error : (Object.setPrototypeOf(error, classes[kind].prototype as object) as Error);
}
