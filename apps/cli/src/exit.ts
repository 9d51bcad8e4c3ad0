/** The exit statuses of the command, other than 0. */
export const EXIT = { failed: 1, usage: 2, rejected: 3 } as const;

/** An error that ends a command with its message and an exit status, and without a stack trace. */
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
