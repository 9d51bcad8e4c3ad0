import { setImmediate } from 'node:timers/promises';
import type { Commit, HostClaim, Log } from '#log';
import type { Assignment, Membership } from '../assignment.js';
import { REASONS, SHARED_MEMORY_BYTES_MAX } from '../isolation/limits.js';
import type { MemoryBudget, MemoryReservation } from '../isolation/memory-budget.js';
import type { EntryReceiver, MemberMove, PipelineServices, StepCommit, StepReport } from '../services.js';
import { MemberAllocation, SHARED } from './allocation.js';
import { Committer } from './committer.js';
import { ConnectorCheckpoints } from './connector-checkpoints.js';
import { QueryCheckpoint } from './query-checkpoint.js';

/** Members' entries go to a pipeline in pages of this size, so that the main thread stays free for heartbeats. */
const PAGE = { entries: 5000, bytes: 8 * 2 ** 20 };
const NO_COMMIT: Commit = { outputs: [], state: new Map() };

interface SupervisorListener {
  /** Is called when a commit of the pipeline with this key has been stored. */
  onReport(pipeline: string, report: StepReport): void;
  /** Is called when members have changed pipelines, and `memberships` has therefore changed. */
  onMoves(): void;
}

/**
 * Holds the claim for one partition's queries, or for a connector that runs without queries. The shared pipeline and the
 * isolated ones commit through it, and load their members' state from it. So a member changes pipelines at one commit,
 * and one fence stops them all.
 */
export class Supervisor {
  readonly #allocation = new MemberAllocation();
  readonly #queries: QueryCheckpoint | undefined;
  readonly #connectors: ConnectorCheckpoints;
  readonly #committer: Committer;
  readonly #reservations = new Map<string, MemoryReservation>();
  /** The members that were running when a thread died. */
  readonly #suspects = new Set<string>();
  #isFlushing = false;

  private constructor(
    private readonly log: Log,
    private readonly claim: HostClaim,
    unit: Assignment | Pick<Assignment, 'id' | 'generation'>,
    private readonly budget: MemoryBudget,
    private readonly listener: SupervisorListener,
  ) {
    const queries = 'source' in unit ? new QueryCheckpoint(claim.saved, unit) : undefined;
    this.#queries = queries;
    this.#connectors = new ConnectorCheckpoints(claim, queries ? undefined : unit);
    this.#committer = new Committer(claim, (commit) => this.#connectors.prepare(queries?.prepare(commit) ?? commit));
  }

  /** Takes over a checkpoint: fences the peer that had it, and continues from what that peer has committed. */
  static async open(
    log: Log,
    unit: Assignment | Pick<Assignment, 'id' | 'generation'>,
    budget: MemoryBudget,
    listener: SupervisorListener,
  ): Promise<Supervisor> {
    const claim = await log.claim(unit.id, unit.generation);
    try {
      return new Supervisor(log, claim, unit, budget, listener);
    } catch (error) {
      await claim.release();
      throw error;
    }
  }

  /** Rejects once a commit has failed. Only a new supervisor can go on after that. */
  get failure(): Promise<never> {
    return this.#committer.failure;
  }

  /** What each pipeline is to run, by its key. */
  get memberships(): ReadonlyMap<string, Membership> {
    return this.#allocation.memberships;
  }

  /** Adopts a new list of members. Throws if the list is older than the checkpoint. */
  follow(membership: Membership): void {
    const queries = this.#queries;
    if (!queries) return;
    queries.follow(membership);
    const added = this.#allocation.follow(membership);
    for (const [id, reservation] of this.#reservations)
      if (!this.#allocation.member(id) && this.#reservations.delete(id)) this.budget.set(reservation, 0);
    for (const { id, owner } of added) {
      this.#reservations.set(id, { owner, bytes: 0 });
      this.#reserveStored(id);
    }
    const large = added.filter(({ id }) => queries.memoryOf(id) > SHARED_MEMORY_BYTES_MAX);
    for (const member of large) queries.detach(member);
    this.#move(large.map(({ id }) => ({ member: id, to: 'alone', reason: REASONS.memory })));
  }

  servicesFor(pipeline: string): PipelineServices {
    return {
      read: (...request) => this.log.read(...request),
      extent: (partition) => this.log.extent(partition),
      endStream: (topic) => this.log.end(topic),
      commit: (commit) => this.#commit(pipeline, commit),
      loadCommon: () =>
        this.#committer.settle().then(() => this.#queries?.commonEntries() ?? new Map<string, Buffer>()),
      loadMembers: (members, receiver) => this.#load(members, receiver),
      reserve: (bytesByMember) => Promise.resolve(this.#reserve(bytesByMember)),
      openConnector: (id, generation) => this.#committer.settle().then(() => this.#connectors.open(id, generation)),
      closeConnector: (id) => this.#connectors.close(id),
    };
  }

  /**
   * Blames the member that was running when a thread died. Call it before the member's pipeline restarts. The member is
   * isolated the first time and fails the second time, so that no input can cause a loop of crashes.
   */
  async blame(id: string, cause: string): Promise<void> {
    await this.#committer.settle();
    const member = this.#allocation.member(id);
    if (!member || !this.#queries) return;
    const isRepeated = this.#suspects.delete(id);
    if (!isRepeated) this.#suspects.add(id);
    this.#queries.detach(member, isRepeated ? `it has ended the thread that ran it: ${cause}` : undefined);
    if (this.#allocation.pipelineOf(id) === SHARED) this.#move([{ member: id, to: 'alone', reason: REASONS.crash }]);
  }

  async release(): Promise<void> {
    for (const reservation of this.#reservations.values()) this.budget.set(reservation, 0);
    this.#reservations.clear();
    // After a failure the claim is unusable, and the next claim of each connector's checkpoint fences it.
    await this.#committer
      .settle()
      .then(() => this.#connectors.closeAll())
      .catch(() => undefined);
    await this.claim.release();
  }

  async #commit(pipeline: string, { moves, closed, report, ...commit }: StepCommit): Promise<void> {
    await this.#committer.commit(commit, pipeline !== SHARED);
    for (const id of closed) this.#queries?.dropState(id);
    const own = [...report.progress].filter(([id]) => this.#allocation.pipelineOf(id) === pipeline);
    const progress = new Map(
      pipeline === SHARED ? own : own.map(([id, latest]) => [id, { ...latest, slowed: this.#slowedFor(id, latest) }]),
    );
    this.listener.onReport(pipeline, { ...report, progress });
    this.#move(moves);
    void this.#flush();
  }

  #slowedFor(member: string, { isEnded, failure }: { isEnded?: boolean; failure?: string }): string | undefined {
    return isEnded || failure !== undefined ? undefined : this.#allocation.reasonOf(member);
  }

  /** Stores the supervisor's own changes, if no pipeline's commit has taken them along. */
  async #flush(): Promise<void> {
    if (this.#isFlushing) return;
    this.#isFlushing = true;
    try {
      while (this.#queries?.hasChanges) await this.#committer.commit(NO_COMMIT, true);
    } catch {
      // The error is reported through `failure`.
    }
    this.#isFlushing = false;
  }

  #move(moves: readonly MemberMove[]): void {
    if (moves.length === 0) return;
    if (this.#queries) this.#queries.mergesPaths = true;
    this.#allocation.move(moves);
    this.listener.onMoves();
  }

  async #load(members: readonly string[], receiver: EntryReceiver): Promise<void> {
    await this.#committer.settle();
    let page: [string, Buffer][] = [];
    let bytes = 0;
    for (const id of members) {
      this.#reserveStored(id);
      for (const entry of this.#queries?.entriesOf(id) ?? []) {
        bytes += entry[1].length;
        if (page.push(entry) < PAGE.entries && bytes < PAGE.bytes) continue;
        await Promise.all([receiver.add(page), setImmediate()]);
        page = [];
        bytes = 0;
      }
    }
    await receiver.add(page);
  }

  #reserveStored(member: string): void {
    const reservation = this.#reservations.get(member);
    if (reservation) this.budget.set(reservation, this.#queries?.memoryOf(member) ?? 0);
  }

  #reserve(bytesByMember: ReadonlyMap<string, number>): Map<string, string> {
    const refusals = new Map<string, string>();
    for (const [id, bytes] of bytesByMember) {
      const reservation = this.#reservations.get(id);
      const refusal = reservation && this.budget.request(reservation, bytes);
      if (refusal !== undefined) refusals.set(id, refusal);
    }
    return refusals;
  }
}
