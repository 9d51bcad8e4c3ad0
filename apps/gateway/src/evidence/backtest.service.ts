import { Injectable } from '@nestjs/common';
import { Structure, type Batch } from '#batch';
import type { Caller } from '#control';
import { Log } from '#log';
import { describeProblem, hasState, unseenPathWarnings, type Problem } from '#operators';
import { allStagesOf, scansOf, type Query } from '#plan';
import { readSpan, spansOf, type Span, type StoredBatch } from '../streams/stored-items.js';
import type { BacktestAnswer, BacktestRequest } from './evidence-schemas.js';
import { EVIDENCE_LIMITS } from './limits.js';
import type { Rehearsal } from './rehearsal.js';
import { RehearsalsService } from './rehearsals.service.js';
import { Sample } from './sample.js';

/** What a backtest has found so far. */
interface Findings {
  /** For each scan, how many items it has read. */
  readonly seen: number[];
  readonly sample: Sample;
  readonly problems: Problem[];
  /** For each scan, the paths that its items had. */
  readonly structures: readonly Structure[];
}

/** The stored items that a backtest reads. */
interface Choice {
  /** For each partition, a span for each scan. Only a query of one stream can have several partitions. */
  readonly spans: readonly Span[][];
  /** By stream, how many older items it leaves out, if any. */
  readonly skipped: ReadonlyMap<string, number>;
}

function itemsIn(spans: readonly Span[]): number {
  return spans.reduce((sum, { start, end }) => sum + end - start, 0);
}

/** A sample tells a pass rate, but an aggregate or a join of a sample is a wrong answer. */
function defaultItemsFor({ plan }: Query): number {
  return allStagesOf(plan).some(hasState) ? EVIDENCE_LIMITS.items : EVIDENCE_LIMITS.defaultItems;
}

/** Partitions give equal shares, and the longer ones make up for the shorter. */
function newestOf(spans: readonly Span[], items: number): Span[] {
  const shortestFirst = spans.toSorted((a, b) => a.end - a.start - (b.end - b.start));
  const chosen = shortestFirst.map((span, rank) => {
    const share = Math.min(span.end - span.start, Math.floor(items / (spans.length - rank)));
    items -= share;
    return { ...span, start: span.end - share };
  });
  return chosen.sort((a, b) => a.partition - b.partition);
}

@Injectable()
export class BacktestService {
  constructor(
    private readonly rehearsals: RehearsalsService,
    private readonly log: Log,
  ) {}

  run(request: BacktestRequest, caller: Caller): Promise<BacktestAnswer> {
    return this.rehearsals.hold(request, caller, async (rehearsal) => {
      const { query, streams, signal } = rehearsal;
      const structures = streams.map(() => new Structure());
      const sample = new Sample(query, request.sample);
      const findings: Findings = { seen: streams.map(() => 0), sample, problems: [], structures };
      const { spans, skipped } = await this.#chooseItems(rehearsal, request.items ?? defaultItemsFor(query));
      const gaps = [...skipped].map(
        ([name, count]) =>
          `the ${count} oldest stored items of "${name}" were not read; the results are those of the newer ones`,
      );
      try {
        for (const own of spans) await this.#play(rehearsal, own, findings);
        const expired = findings.seen.reduce((left, count) => left - count, itemsIn(spans.flat()));
        if (expired > 0) gaps.push(`${expired} items passed their stream's retention before they were read`);
      } catch (error) {
        if (error !== signal.reason) throw error;
        gaps.push(`it was stopped after ${EVIDENCE_LIMITS.seconds} s; the counts are those so far`);
      }
      const { problems } = findings;
      const [seen] = findings.seen;
      const unseen = structures.flatMap(({ items }, scan) =>
        items.length > 0 ? unseenPathWarnings(query, items, streams[scan].name) : [],
      );
      return {
        stream: streams[0].name,
        seen,
        skipped: [...skipped.values()].reduce((sum, count) => sum + count, 0),
        emitted: sample.count,
        passRate: seen > 0 ? sample.count / seen : null,
        rejected: problems.reduce((sum, { count }) => sum + count, 0),
        complete: gaps.length === 0,
        warnings: [...new Set([...gaps, ...unseen, ...problems.map(describeProblem), ...sample.warnings])],
        sample: sample.lines,
      };
    });
  }

  async #chooseItems({ query, streams }: Rehearsal, items: number): Promise<Choice> {
    const skipped = new Map<string, number>();
    const byScan: Span[][] = [];
    for (const [scan, { steers }] of scansOf(query.plan).entries()) {
      const stored = await spansOf(this.log, streams[scan]);
      const chosen = newestOf(stored, steers ? EVIDENCE_LIMITS.items : items);
      if (itemsIn(chosen) < itemsIn(stored)) skipped.set(streams[scan].name, itemsIn(stored) - itemsIn(chosen));
      byScan.push(chosen);
    }
    return { spans: byScan[0].map((_, partition) => byScan.map((spans) => spans[partition])), skipped };
  }

  /** The streams take turns, and one that a join has read further than another waits. */
  async #play(rehearsal: Rehearsal, spans: readonly Span[], findings: Findings): Promise<void> {
    const runner = rehearsal.createRunner();
    const open = new Map(spans.map((span, scan) => [scan, readSpan(this.log, span)]));
    const advance = async (scan: number, stored: StoredBatch): Promise<void> => {
      const structure = findings.structures[scan];
      if (structure.observe(stored.batch)) await rehearsal.checkNames(structure, scan);
      for (const { batch } of rehearsal.slices(stored)) {
        findings.sample.add(await rehearsal.step(() => runner.push(batch, undefined, scan)));
        findings.seen[scan] += batch.length;
      }
    };
    const takePiece = (results: Batch): void => {
      rehearsal.signal.throwIfAborted();
      findings.sample.add(results);
    };
    try {
      while (open.size > 0) {
        const due = [...open].filter(([scan]) => !runner.behind(scan).some((other) => open.has(other)));
        for (const [scan, batches] of due.length > 0 ? due : [...open]) {
          const next = await batches.next();
          if (!next.done) await advance(scan, next.value);
          else if (open.delete(scan)) await rehearsal.step(() => runner.end(scan, takePiece));
        }
      }
    } finally {
      findings.problems.push(...runner.problems.list());
    }
  }
}
