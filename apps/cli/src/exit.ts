export const EXIT = { failed: 1, usage: 2, rejected: 3 } as const;

/** Ends a command with one line and a status. */
export class CommandError extends Error {
  constructor(
    message: string,
    readonly status: number = EXIT.failed,
  ) {
    super(message);
  }
}

export function usageError(message: string): CommandError {
  return new CommandError(message, EXIT.usage);
}
