import type { ConnectorSpec } from '#control';
import type { Connector, ConnectorContext } from '#runtime';
import type { Surroundings } from './connector.js';
import { Dispatch } from './delivery/dispatch.js';
import { Intake } from './sources/intake.js';

/** A source is a pipeline's input, and deliveries are its outputs. */
export function openConnector(
  spec: ConnectorSpec,
  context: ConnectorContext,
  surroundings: Surroundings,
): Connector<ConnectorSpec> {
  return spec.kind === 'source' ? new Intake(spec, context, surroundings) : new Dispatch(spec, context);
}
