import { STATUS_CODES } from 'node:http';
import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import { DiskFull, LogUnavailable, NewerFormat, TopicMissing } from '#common';
import { Refusal, type ProblemDetails } from '#control';
import { InputError, SchemaSourceError } from '#formats';
import { DamagedRecord } from '#records';

/** Turns an error into the problem that the client is told. Returns undefined for a fault of the hub itself. */
function problemOf(error: unknown): ProblemDetails | undefined {
  if (error instanceof Refusal) return error.problem;
  if (error instanceof SchemaSourceError) return { status: 503, detail: error.message };
  if (error instanceof InputError)
    return { status: 400, detail: error.message, line: error.place.line, column: error.place.column };
  if (error instanceof LogUnavailable)
    return {
      status: 503,
      detail: "The log can't be reached. Try again, with the same Idempotency-Key if you publish or subscribe.",
    };
  if (error instanceof DiskFull) return { status: 507, detail: error.explanation };
  if (error instanceof NewerFormat || error instanceof DamagedRecord) return { status: 500, detail: error.message };
  if (error instanceof TopicMissing) return { status: 404, detail: 'It has just been removed.' };
  // Fastify's own errors carry their status.
  const status = error instanceof HttpException ? error.getStatus() : (error as { statusCode?: number }).statusCode;
  return status !== undefined && status < 500 ? { status, detail: (error as Error).message } : undefined;
}

/** Like `problemOf`, but logs a fault of the hub as `message`, and hides its cause from the client. */
export function problemOrLog(error: unknown, logger: Logger, message: string): ProblemDetails {
  const problem = problemOf(error);
  if (!problem) logger.error({ err: error }, message);
  return problem ?? { status: 500, detail: 'The hub failed.' };
}

export function sendProblem(reply: FastifyReply, problem: ProblemDetails): void {
  if (problem.status === 503 || problem.status === 429) reply.header('retry-after', '1');
  if (problem.status === 401) reply.header('www-authenticate', 'Bearer');
  void reply
    .status(problem.status)
    .type('application/problem+json')
    .send({ title: STATUS_CODES[problem.status], ...problem });
}

/** Answers each failed request with `application/problem+json`, and logs the hub's own faults. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const problem = problemOf(error);
    const hasClientLeft =
      reply.request.raw.readableAborted || (reply.raw.destroyed && (error as Error).name === 'AbortError');
    if (!problem && !hasClientLeft) this.logger.error({ err: error }, 'a request failed');
    // A client that is still sending can read the answer only if the rest of its body is drained. Unlike `resume`, a
    // listener drains it even while a reader, such as gunzip, has not yet let go of it.
    reply.request.raw.on('data', () => undefined);
    sendProblem(reply, problem ?? { status: 500, detail: 'The hub failed. Its log has the cause.' });
  }
}
