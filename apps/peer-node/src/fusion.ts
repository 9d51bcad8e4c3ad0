import { splitSite } from '#log';
import type { DesiredConnector, DesiredPipeline } from './assignments.service.js';

/** All its effects are in the log's transactions. */
export function isTransactional({ spec }: DesiredConnector): boolean {
  return spec.kind === 'source' || spec.deliveries.every(({ delivery }) => delivery.type === 'kafka');
}

function canHost({ assignment, members }: DesiredPipeline, { id, spec }: DesiredConnector): boolean {
  const { source, partitions, isFallback } = assignment;
  // A transaction spans one Kafka cluster.
  if (partitions > 1 || isFallback || splitSite(assignment.id).site !== splitSite(id).site) return false;
  if (spec.kind === 'source') return spec.stream.topic === source;
  const results = spec.deliveries.at(0)?.results;
  return members.some(({ output }) => output === results);
}

/**
 * The pipeline in which a connector shares the parse and the commit of the queries that it feeds or follows; undefined if
 * it runs by itself. It stays with its `present` host where it can. A plugin that hangs must not hold up a source.
 */
export function hostOf(
  connector: DesiredConnector,
  pipelines: readonly DesiredPipeline[],
  present: string | undefined,
): DesiredPipeline | undefined {
  if (!isTransactional(connector)) return undefined;
  const hosts = pipelines.filter(
    (pipeline) => canHost(pipeline, connector) && (connector.spec.kind !== 'source' || pipeline.plugins.length === 0),
  );
  return hosts.find(({ assignment }) => assignment.id === present) ?? hosts.at(0);
}
