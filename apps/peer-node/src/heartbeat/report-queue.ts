import type { ConnectorReport, DeliveryReport, Heartbeat, PipelineReport } from '#control';
import type { CursorMarks, MemberProgress } from '#records';

/** The most of members' progress and deliveries' reports that one heartbeat carries. The rest waits for the next. */
const HEARTBEAT_CHARACTERS_MAX = 2 ** 20;

type Reports = Pick<Heartbeat, 'pipelines' | 'connectors'>;

/** The latest report of one member or delivery. */
interface QueuedReport {
  /** The id of the member's pipeline, or of the delivery's connector. */
  readonly parent: string;
  readonly generation: number;
  readonly id: string;
  readonly value: MemberProgress | DeliveryReport;
  /** The number of the heartbeat since which the report has been waiting. */
  readonly since: number;
}

/** Halts and pauses go first, since a request may be waiting for them. So do failures. */
function isUrgent({ value }: QueuedReport): boolean {
  return 'version' in value ? value.isPaused : value.halt !== undefined || value.failure !== undefined;
}

/** Holds reports until the optimizer has answered for them, and gives each heartbeat no more than it can carry. */
export class ReportQueue {
  /** A report that is replaced keeps its place in its queue, so that all are sent in time. */
  readonly #urgent = new Map<string, QueuedReport>();
  readonly #ordinary = new Map<string, QueuedReport>();
  readonly #connectors = new Map<string, ConnectorReport>();
  #taken: QueuedReport[] = [];
  #beats = 0;
  /** For each pipeline, the marks that wait until the progress which came before them has been sent. */
  #heldMarks = new Map<string, { readonly marks?: CursorMarks; readonly since: number }>();

  /** Queues the news, and returns a heartbeat's share. `pipelines` has all that run, `connectors` only changed ones. */
  take({ pipelines, connectors }: Reports): Reports {
    this.#beats++;
    for (const report of pipelines) this.#add(report, report.progress);
    for (const { deliveries = {}, ...report } of connectors) {
      this.#add(report, deliveries);
      this.#connectors.set(report.id, report);
    }
    const generations = new Map([...pipelines, ...this.#connectors.values()].map((own) => [own.id, own.generation]));
    const values = new Map<string, Record<string, QueuedReport['value']>>();
    let room = HEARTBEAT_CHARACTERS_MAX;
    let oldestLeft = Infinity;
    this.#taken = [];
    for (const queue of [this.#urgent, this.#ordinary]) {
      for (const [key, queued] of queue) {
        if (room <= 0) {
          oldestLeft = Math.min(oldestLeft, queued.since);
          continue;
        }
        if (generations.get(queued.parent) !== queued.generation) {
          queue.delete(key);
          continue;
        }
        room -= queued.id.length + JSON.stringify(queued.value).length;
        const own = values.get(queued.parent) ?? {};
        own[queued.id] = queued.value;
        values.set(queued.parent, own);
        this.#taken.push(queued);
      }
    }
    const marks = this.#takeMarks(pipelines, oldestLeft);
    return {
      pipelines: pipelines.map(
        (own) => ({ ...own, progress: values.get(own.id) ?? {}, marks: marks.get(own.id) }) as PipelineReport,
      ),
      connectors: [...this.#connectors.values()].map(
        (own) => ({ ...own, deliveries: values.get(own.id) }) as ConnectorReport,
      ),
    };
  }

  /** Drops the reports that were last taken. Call it when the optimizer has answered their heartbeat. */
  confirm(): void {
    for (const { parent, id } of this.#taken)
      for (const queue of [this.#urgent, this.#ordinary]) queue.delete(`${parent}/${id}`);
    if (this.#urgent.size + this.#ordinary.size === 0) this.#connectors.clear();
  }

  /** A mark must not overtake the report that a member has left its cursor, or the member would seem further on. */
  #takeMarks(pipelines: Reports['pipelines'], oldestLeft: number): Map<string, CursorMarks | undefined> {
    const before = this.#heldMarks;
    const taken = new Map<string, CursorMarks | undefined>();
    this.#heldMarks = new Map();
    for (const { id, marks } of pipelines) {
      const held = before.get(id);
      const isDue = held !== undefined && held.since < oldestLeft;
      if (oldestLeft === Infinity) taken.set(id, marks);
      else if (isDue) taken.set(id, held.marks);
      if (oldestLeft < Infinity) this.#heldMarks.set(id, held && !isDue ? held : { marks, since: this.#beats });
    }
    return taken;
  }

  #add(
    { id: parent, generation }: PipelineReport | ConnectorReport,
    values: Partial<Record<string, QueuedReport['value']>>,
  ): void {
    for (const [id, value] of Object.entries(values)) {
      if (!value) continue;
      const key = `${parent}/${id}`;
      const since = (this.#urgent.get(key) ?? this.#ordinary.get(key))?.since ?? this.#beats;
      const queued = { parent, generation, id, value, since };
      // A report that replaces an urgent one stays urgent, since going on after a halt is just as much news.
      const queue = isUrgent(queued) || this.#urgent.has(key) ? this.#urgent : this.#ordinary;
      if (queue === this.#urgent) this.#ordinary.delete(key);
      queue.set(key, queued);
    }
  }
}
