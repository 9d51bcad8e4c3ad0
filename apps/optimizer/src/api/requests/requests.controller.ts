import { Controller } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { DiskFull, LogUnavailable, NewerFormat } from '#common';
import { Refusal, REQUEST_PATTERN } from '#control';
import type { AnswerOf, ControlReply, ControlRequest, OptimizerApi, RequestOf } from '#control';
import { AuditService, changeBy, isLogged, type LoggedName } from '../../access/index.js';
import { OptimizerSettings } from '../../common/index.js';
import { AccessRequests } from './access-requests.js';
import { NetworkRequests } from './network-requests.js';
import { StreamRequests } from './stream-requests.js';
import { SubscriptionRequests } from './subscription-requests.js';
import { UploadRequests } from './upload-requests.js';

/**
 * Receives all control requests, passes each to its handler, and writes the audit log. The requests share one message
 * pattern, since on Kafka each pattern takes two topics.
 */
@Controller()
export class RequestsController {
  readonly #api: OptimizerApi;

  constructor(
    streams: StreamRequests,
    subscriptions: SubscriptionRequests,
    network: NetworkRequests,
    uploads: UploadRequests,
    access: AccessRequests,
    private readonly audit: AuditService,
    private readonly settings: OptimizerSettings,
  ) {
    this.#api = { ...streams.api, ...subscriptions.api, ...network.api, ...uploads.api, ...access.api };
  }

  @MessagePattern(REQUEST_PATTERN)
  async answer({ name, body }: ControlRequest): Promise<ControlReply> {
    try {
      if (!Object.hasOwn(this.#api, name))
        throw new Refusal(501, `This optimizer is too old to know the request "${name}".`);
      const answer = await this.#api[name](body as never);
      if (isLogged(name)) await this.#record(name, body as RequestOf<typeof name>, answer as AnswerOf<typeof name>);
      return { answer };
    } catch (error) {
      if (error instanceof Refusal) return { problem: error.problem };
      if (error instanceof DiskFull) return { problem: { status: 507, detail: error.explanation } };
      if (error instanceof NewerFormat) return { problem: { status: 500, detail: error.message } };
      this.settings.logger.error({ err: error, request: name }, 'a request failed');
      const part = error instanceof LogUnavailable ? 'log' : 'metastore';
      return { problem: { status: 503, detail: `The ${part} can't be reached. Try again shortly.` } };
    }
  }

  async #record(name: LoggedName, request: RequestOf<LoggedName>, answer: AnswerOf<LoggedName>): Promise<void> {
    const change = changeBy(name, request, answer);
    if (change) await this.audit.record(request.caller, change);
  }
}
