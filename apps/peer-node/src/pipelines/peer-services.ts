import type { Logger } from 'pino';
import type { OptimizerClient } from '#control';
import { schemaLookupOf, type SchemaSource } from '#formats';
import type { PluginJob, Sandbox } from '#sandbox';
import type { RemoteJobsService } from '../plugins/remote-jobs.service.js';
import type { PeerServices } from '../worker/protocol.js';

/** The services that don't depend on a pipeline's claim. */
export type CommonServices = Pick<
  PeerServices,
  'noteFault' | 'noteLoadFailure' | 'runPlugin' | 'pluginCapacity' | 'delegatePlugin' | 'settleUnits' | 'lookUpSchema'
>;

interface PeerParts {
  readonly sandbox: Sandbox;
  readonly work: RemoteJobsService;
  readonly optimizer: OptimizerClient;
  readonly schemas?: SchemaSource;
  readonly logger: Logger;
}

/** `owner` is the user whose sandbox workers run the pipeline's plugins. */
export function commonServices(
  { sandbox, work, optimizer, schemas, logger }: PeerParts,
  pipeline: string,
  owner: string | undefined,
): CommonServices {
  // The numbers arrive as a view of the whole message. They are copied, since they are passed on by their buffer.
  const owned = ({ order, tape }: PluginJob): PluginJob => ({
    order,
    owner,
    tape: { ...tape, numbers: tape.numbers.slice() },
  });
  return {
    noteFault: (member, stack) =>
      logger.error({ pipeline, member, err: { stack } }, 'a query failed, and waits to be resumed or edited'),
    noteLoadFailure: (source, reason) => logger.warn({ ...source, reason }, 'loading failed, and is tried again'),
    runPlugin: async (hash, job, workerId) => {
      const seat = { workerId };
      const reply = await sandbox.run(hash, owned(job), seat);
      return { reply, ...seat };
    },
    pluginCapacity: (hash) => ({ workers: sandbox.workersFor(hash), peers: work.others }),
    delegatePlugin: (peer, hash, job, patienceMs) => work.delegate(peer, hash, owned(job), patienceMs),
    settleUnits: (request) => optimizer.ask('settleUnits', request),
    lookUpSchema: (id) => schemaLookupOf(schemas as SchemaSource)(id),
  };
}
