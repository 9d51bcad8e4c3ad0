import type { Batch } from '#batch';
import { decodedFor } from '#containment';
import { ResultCollector } from '#operators';
import type { FieldsRead, Query } from '#plan';
import { encodeRows, type FlowEnd } from '#records';
import type { FlowMember } from '../../assignment.js';
import type { Payload } from '../../reading/payload.js';
import { ForwardTask } from './forward-task.js';
import type { QueryState } from './query-state.js';

type QueryMember = FlowMember & { kind: 'query' };

/** Writes a flow of a query's results, or of those of its first part, for subscriptions on other peers. */
export class QueryTask extends ForwardTask<QueryMember> {
  declare readonly state: QueryState;
  #sentProblems = 0;

  override prepare(): void {
    this.state.runner(this.member.query);
  }

  override needs(): readonly FieldsRead[] {
    return [decodedFor(this.member.query)];
  }

  override get filter(): Query {
    return this.member.query;
  }

  override async take(payload: Payload, candidates?: Int32Array): Promise<void> {
    const results = new ResultCollector();
    const rows = candidates ?? this.context.candidates(this, payload);
    await this.state.read(this.member.query, 0, payload, rows, (batch) => results.add(batch));
    this.write(payload.end - payload.first, this.#encode(results.batch));
  }

  override async finish({ failure }: FlowEnd): Promise<void> {
    if (failure !== undefined) return this.close({ failure });
    this.close({ lastRows: this.#encode(await this.state.runner(this.member.query).end()) });
  }

  #encode(batch: Batch): Buffer {
    const { problems } = this.state.runner(this.member.query);
    const hasNews = problems.revision !== this.#sentProblems;
    this.#sentProblems = problems.revision;
    return encodeRows({ batch }, { fields: this.takeNewPaths(), problems: hasNews ? problems.list() : undefined });
  }
}
