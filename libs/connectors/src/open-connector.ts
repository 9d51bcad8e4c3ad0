import type { ConnectorSpec } from '#control';
import type { Claim } from '#log';
import { Checkpoint } from '#runtime';
import type { Connector, Surroundings } from './connector.js';
import { Dispatch } from './delivery/dispatch.js';
import { Intake } from './sources/intake.js';

export function openConnector(spec: ConnectorSpec, claim: Claim, surroundings: Surroundings): Connector {
  return spec.kind === 'source'
    ? new Intake(spec, new Checkpoint(claim), surroundings)
    : new Dispatch(spec, claim, surroundings.log);
}
