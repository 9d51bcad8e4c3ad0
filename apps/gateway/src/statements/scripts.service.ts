import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import {
  OptimizerClient,
  Refusal,
  type Caller,
  type DdlStatement,
  type StatementOutcome,
  type StatementRequest,
} from '#control';
import { QueryError } from '#plan';
import { parseStatements, type Statement } from '#query';
import { validate } from '../http/validate.js';
import { streamName, streamRequest } from '../schemas/stream-schemas.js';
import { GatewayStreamsService } from '../streams/streams.service.js';
import { SUBSCRIBE_MS_MAX, GatewaySubscriptionsService } from '../subscriptions/subscriptions.service.js';

const MEMBER = 'text';

function parse(text: string): Statement[] {
  try {
    return parseStatements(text);
  } catch (error) {
    throw error instanceof QueryError ? new Refusal(400, error.message, { ...error.place, member: MEMBER }) : error;
  }
}

/** Adds to a refusal which statement has failed, and what the statements before it have done. */
function blame(error: unknown, { at }: Statement, index: number, done: readonly StatementOutcome[]): unknown {
  if (!(error instanceof Refusal)) return error;
  const { status, detail, member, line, column } = error.problem;
  const earlier =
    done.length > 1
      ? `The ${done.length} statements before it took effect.`
      : `${done.length === 1 ? 'The' : 'No'} statement before it took effect.`;
  const place = member === 'query' && line !== undefined ? { line, column } : at;
  return new Refusal(status, `Statement ${index + 1}: ${detail} ${earlier}`, { ...place, member: MEMBER, done });
}

function check(statement: Statement): DdlStatement {
  if (statement.kind === 'query')
    throw new Refusal(400, 'A SELECT alone defines nothing. Subscribe to it, or put CREATE VIEW name AS before it.');
  if (statement.kind !== 'drop') validate(streamName, statement.name);
  return statement.kind === 'create-stream'
    ? { ...statement, settings: validate(streamRequest, statement.settings) }
    : statement;
}

@Injectable()
export class ScriptsService {
  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly streams: GatewayStreamsService,
    private readonly subscriptions: GatewaySubscriptionsService,
  ) {}

  /** Runs a script's statements in order. Nothing runs unless all of them are well-formed. */
  async run(text: string, from: StatementRequest['from'], caller: Caller): Promise<StatementOutcome[]> {
    const statements = parse(text).map((statement, index) => {
      try {
        return check(statement);
      } catch (error) {
        throw blame(error, statement, index, []);
      }
    });
    const done: StatementOutcome[] = [];
    for (const [index, statement] of statements.entries()) {
      const outcome = await this.optimizer
        .ask('runStatement', { caller, id: randomUUID(), statement, from }, SUBSCRIBE_MS_MAX)
        .catch((error: unknown) => {
          throw blame(error, statement, index, done);
        });
      this.streams.cache.forget(outcome.name);
      if (outcome.subscription !== undefined) this.subscriptions.cache.forget(outcome.subscription);
      done.push(outcome);
    }
    return done;
  }
}
