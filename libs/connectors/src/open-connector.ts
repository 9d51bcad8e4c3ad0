import type { ConnectorSpec, Delivery, RedactedDefinition, SourceDefinition } from '#control';
import type { Connector, ConnectorContext } from '#runtime';
import { DeliveryConnector } from './deliveries/delivery-connector.js';
import { sinkTypeOf } from './deliveries/sink-types.js';
import type { PeerContext } from './sources/feed.js';
import { SourceConnector } from './sources/source-connector.js';
import { sourceTypeOf } from './sources/source-types.js';

export function openConnector(
  spec: ConnectorSpec,
  context: ConnectorContext,
  peer: PeerContext,
): Connector<ConnectorSpec> {
  return spec.kind === 'source' ? new SourceConnector(spec, context, peer) : new DeliveryConnector(spec, context);
}

/** Returns a source's or a delivery's definition as it may be shown. Only a source has a `stream`. */
export function withoutSecrets(definition: SourceDefinition | Delivery): RedactedDefinition {
  return 'stream' in definition
    ? sourceTypeOf(definition).withoutSecrets(definition)
    : sinkTypeOf(definition).withoutSecrets(definition);
}
