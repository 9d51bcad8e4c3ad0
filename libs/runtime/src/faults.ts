/** Told of each exception in a member's work, by the member's id. */
export type FaultListener = (member: string, error: Error) => void;

/** A step in which a task has thrown. It commits nothing, since that task's state may be half changed. */
export class SpoiledStep extends Error {}

/** Where a task has thrown: on the input at a position, or in work that belongs to no one record. */
export type FaultPlace = number | 'last commit';

/**
 * The exceptions that a pipeline's tasks have met. They outlast the spoiled step, so that when it is done again each
 * of those tasks stops just short of its fault, with a state that it can go on from.
 */
export class Faults {
  /** The reasons, by task and place. */
  readonly #reasons = new Map<string, string>();
  /** The members that have thrown since the checkpoint was last loaded. */
  readonly #spoiled = new Set<string>();
  /** The keys of the faults at which a task has stopped since then. */
  readonly #reached = new Set<string>();

  constructor(private readonly listener: FaultListener) {}

  /** `member` is the task's own id, or its subscription's if it only reads for that. */
  note(task: string, member: string, place: FaultPlace, error: Error): void {
    if (this.#spoiled.has(member)) return;
    this.#spoiled.add(member);
    this.#reasons.set(`${task} ${place}`, error.message);
    this.listener(member, error);
  }

  /** The reason, if the task has thrown here before. It must then stop. */
  reach(task: string, place: FaultPlace): string | undefined {
    if (this.#reasons.size === 0) return undefined;
    const key = `${task} ${place}`;
    if (this.#reasons.has(key)) this.#reached.add(key);
    return this.#reasons.get(key);
  }

  /** Call it before a commit. The checkpoint must be loaded anew if it throws. */
  requireUnspoiled(): void {
    if (this.#spoiled.size === 0) return;
    this.#spoiled.clear();
    this.#reached.clear();
    throw new SpoiledStep();
  }

  /** Call it after a commit. A task that is resumed then tries its record again. */
  forgetReached(): void {
    for (const key of this.#reached) this.#reasons.delete(key);
    this.#reached.clear();
  }
}
