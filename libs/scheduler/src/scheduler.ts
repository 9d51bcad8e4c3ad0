/** What a turn has left of a cursor's input: more to read at once, nothing for now, or nothing ever again. */
export type Remainder = 'backlog' | 'none' | 'ended';

/** A position in one input, from which some queries read together. */
export interface ScheduledCursor {
  /** The input's name. The cursors of one input have comparable positions. */
  readonly input: string;
  readonly position: number;
  /** The owners of the queries that read here. */
  readonly owners: Iterable<string>;
  /** Whether a join has read this input further than one that still has items. Reading that first keeps it small. */
  readonly isAhead: boolean;
  /** Takes one turn: reads some items, if there are any, and runs the queries on them. */
  advance(): Promise<Remainder>;
}

/**
 * Decides which cursor is read next. The foremost cursor of each input is its live one, and gets a turn in every round.
 * The cursors behind it are replays, which share one turn a round, with their owners taking turns.
 */
export class Scheduler<Own extends ScheduledCursor> {
  /** For each owner, how many turns its replays have had, and which turn among all owners' was its last. */
  readonly #turns = new Map<string, { count: number; last: number }>();
  #turnCount = 0;

  /**
   * Gives each live cursor and one replay a turn, and returns what is left for each of those. `cursors` is a function
   * because a turn may merge cursors.
   */
  async round(cursors: () => readonly Own[]): Promise<Map<Own, Remainder>> {
    const remainders = new Map<Own, Remainder>();
    for (const cursor of liveAmong(due(cursors()))) remainders.set(cursor, await cursor.advance());
    const present = due(cursors());
    const live = new Set(liveAmong(present));
    const replays = present.filter(
      (cursor) => !live.has(cursor) && (remainders.get(cursor) ?? 'backlog') === 'backlog',
    );
    if (replays.length === 0) return remainders;
    const next = this.#nextReplay(replays);
    remainders.set(next, await next.advance());
    return remainders;
  }

  /** Reads bounded inputs to their ends. */
  async drain(cursors: readonly Own[]): Promise<void> {
    const open = new Set(cursors);
    while (open.size > 0) {
      const remainders = await this.round(() => [...open]);
      for (const [cursor, remainder] of remainders) if (remainder === 'ended') open.delete(cursor);
    }
  }

  /**
   * Picks a replay of the owner who has waited longest, alternating between two of that owner's cursors. The hindmost
   * picks the others up as it reaches them, so that they share its parse. The foremost has least left, and so is soon
   * live.
   */
  #nextReplay(replays: readonly Own[]): Own {
    const byOwner = new Map<string, Own[]>();
    for (const cursor of replays.toSorted((a, b) => b.position - a.position))
      for (const owner of cursor.owners) (byOwner.get(owner) ?? byOwner.set(owner, []).get(owner))?.push(cursor);
    for (const owner of this.#turns.keys()) if (!byOwner.has(owner)) this.#turns.delete(owner);
    const lastTurnOf = (owner: string): number => this.#turns.get(owner)?.last ?? 0;
    const owner = [...byOwner.keys()].sort((a, b) => lastTurnOf(a) - lastTurnOf(b)).at(0) ?? '';
    const own = byOwner.get(owner) ?? replays;
    const count = this.#turns.get(owner)?.count ?? 0;
    this.#turns.set(owner, { count: count + 1, last: ++this.#turnCount });
    return own[count % 2 === 0 ? 0 : own.length - 1];
  }
}

/** The cursors that are not ahead. If all are, since joins wait for each other's inputs, all are due. */
function due<Own extends ScheduledCursor>(cursors: readonly Own[]): readonly Own[] {
  const behind = cursors.filter(({ isAhead }) => !isAhead);
  return behind.length > 0 ? behind : cursors;
}

function liveAmong<Own extends ScheduledCursor>(cursors: readonly Own[]): Own[] {
  const byInput = new Map<string, Own>();
  for (const cursor of cursors)
    if (cursor.position > (byInput.get(cursor.input)?.position ?? -1)) byInput.set(cursor.input, cursor);
  return [...byInput.values()];
}
