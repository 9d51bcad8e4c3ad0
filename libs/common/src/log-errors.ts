export class TopicMissing extends Error {
  constructor(topic: string) {
    super(`the topic ${topic} does not exist`);
  }
}

export class TopicEnded extends Error {
  constructor(topic: string) {
    super(`the topic ${topic} has ended`);
  }
}

/** Retention has removed the position that a reader asked for. */
export class Expired extends Error {
  constructor(readonly start: number) {
    super(`the positions before ${start} have expired`);
  }
}

/** Final for the claim's generation. */
export class Fenced extends Error {
  constructor(checkpoint: string) {
    super(`another claim holds ${checkpoint}`);
  }
}

/** The claim has ended, although nobody is known to have claimed its own checkpoint. Its generation may claim again. */
export class ClaimLost extends Error {
  constructor(checkpoint: string) {
    super(`the claim on ${checkpoint} was lost`);
  }
}

/** The commit was not stored, since a stream did not end where the commit expected. */
export class PositionConflict extends Error {
  constructor(topic: string) {
    super(`someone else has appended to ${topic}`);
  }
}

/** The log can't be reached. A write that fails this way may or may not have been stored. */
export class LogUnavailable extends Error {}

/** The write was not stored. */
export class DiskFull extends Error {
  readonly explanation =
    "The hub's disk is full, or takes no writes. Make room on it, or delete a stream, and try again.";

  constructor() {
    super("the hub's disk is full, or takes no writes");
  }
}

/** The log refuses the settings, so waiting won't help. */
export class LogMisconfigured extends Error {}

/** Those that keep their class when they pass between threads. */
export const LOG_ERRORS = [
  TopicMissing,
  TopicEnded,
  Expired,
  Fenced,
  ClaimLost,
  PositionConflict,
  LogUnavailable,
  DiskFull,
];
