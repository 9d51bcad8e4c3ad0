const RETRY_MS = { first: 1000, most: 5 * 60_000, asked: 3600_000 };

/** A message that can't be sent, so that trying again would only hold up the rest. */
export class Undeliverable extends Error {}

/** A refusal that is usually about one message, but that a broken receiver may give to every message. */
export class DoubtfulRefusal extends Undeliverable {}

/** The receiver says that it is gone for good, and so is not to be called again. */
export class ReceiverGone extends Error {}

/** The receiver has asked for a pause. */
export class Deferred extends Error {
  constructor(
    message: string,
    readonly waitMs: number,
  ) {
    super(message);
  }
}

/** Why a sending has not reached all its recipients. Only e-mail has recipients to list. */
export interface SendFailure {
  readonly reason: string;
  /** The recipients who have received the message. */
  readonly takenBy: readonly string[];
  /** The recipients for whom the server has asked to try again later. */
  readonly deferred: readonly string[];
}

/** The time of the next attempt after this many failures. The pause doubles, unless the receiver asks for more. */
export function nextAttemptMs(attempts: number, error?: unknown): number {
  const askedMs = error instanceof Deferred ? Math.min(error.waitMs, RETRY_MS.asked) : 0;
  return Date.now() + Math.max(askedMs, Math.min(RETRY_MS.first * 2 ** (attempts - 1), RETRY_MS.most));
}
