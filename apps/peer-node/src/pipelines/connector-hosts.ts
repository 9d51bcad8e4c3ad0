import { sinkTypeOf } from '#connectors';
import { splitSite } from '#log';
import type { DesiredConnector, DesiredPipeline } from '../orders/assignments.service.js';

/** Whether all of a connector's effects are in the log's transactions. */
export function isTransactional({ spec }: DesiredConnector): boolean {
  return spec.kind === 'source' || spec.deliveries.every(({ delivery }) => sinkTypeOf(delivery).isTransactional);
}

function canHost({ assignment, members }: DesiredPipeline, { id, spec }: DesiredConnector): boolean {
  const { source, partitions, isFallback } = assignment;
  // A transaction can't span two Kafka clusters, so both must be at one site.
  if (partitions > 1 || isFallback || splitSite(assignment.id).site !== splitSite(id).site) return false;
  if (spec.kind === 'source') return spec.stream.topic === source;
  const results = spec.deliveries.at(0)?.results;
  return members.some(({ output }) => output === results);
}

/**
 * Finds the pipeline in which a connector can share the parse and the commit of its queries, and prefers its `present`
 * host. Returns undefined if it must run by itself. A source avoids plugins, since one that hangs would hold it up.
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
