import { firstValueFrom, timeout, type Observable } from 'rxjs';
import {
  REQUEST_PATTERN,
  type AnswerOf,
  type ControlReply,
  type ControlRequest,
  type RequestName,
  type RequestOf,
} from './messages.js';
import { Refusal } from './refusal.js';

const ANSWER_TIMEOUT_MS = 10_000;

/** The part of a Nest client that gateways, peers and the optimizer use. */
export interface Transport {
  send(pattern: string, message: object): Observable<unknown>;
  emit(pattern: string, message: object): Observable<unknown>;
}

export class OptimizerClient {
  constructor(private readonly transport: Transport) {}

  /** Sends a request and returns the answer. It throws a Refusal, whose status is 503 if no answer comes. */
  async ask<Name extends RequestName>(
    name: Name,
    body: RequestOf<Name>,
    timeoutMs = ANSWER_TIMEOUT_MS,
  ): Promise<AnswerOf<Name>> {
    const request: ControlRequest = { name, body };
    const reply = (await firstValueFrom(this.transport.send(REQUEST_PATTERN, request).pipe(timeout(timeoutMs))).catch(
      () => {
        throw new Refusal(503, 'The optimizer does not answer. Try again shortly.');
      },
    )) as ControlReply;
    if (reply.problem) throw new Refusal(reply.problem.status, reply.problem.detail, reply.problem);
    return reply.answer as AnswerOf<Name>;
  }
}
