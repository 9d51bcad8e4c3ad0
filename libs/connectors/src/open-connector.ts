import type { ConnectorSpec, Delivery, Shown, Source } from '#control';
import type { Connector, ConnectorContext } from '#runtime';
import { Dispatch } from './delivery/dispatch.js';
import { sinkTypeOf } from './delivery/sink-types.js';
import type { Surroundings } from './sources/feed.js';
import { Intake } from './sources/intake.js';
import { sourceTypeOf } from './sources/source-types.js';

export function openConnector(spec: ConnectorSpec, context: ConnectorContext, peer: Surroundings): Connector<ConnectorSpec> {
  return spec.kind === 'source' ? new Intake(spec, context, peer) : new Dispatch(spec, context);
}

/** Returns a source's or a delivery's definition as it may be shown. Only a source has a `stream`. */
export function withoutSecrets(definition: Source | Delivery): Shown {
  return 'stream' in definition
    ? sourceTypeOf(definition).withoutSecrets(definition)
    : sinkTypeOf(definition).withoutSecrets(definition);
}
