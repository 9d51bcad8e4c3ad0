import type { ConnectorSpec } from '#control';
import type { Checkpoint } from '#pipeline';
import type { Connector, Surroundings } from './connector.js';
import { Courier } from './delivery/courier.js';
import { Intake } from './sources/intake.js';

export function openConnector(spec: ConnectorSpec, checkpoint: Checkpoint, surroundings: Surroundings): Connector {
  return spec.kind === 'source'
    ? new Intake(spec, checkpoint, surroundings)
    : new Courier(spec, checkpoint, surroundings.log);
}
