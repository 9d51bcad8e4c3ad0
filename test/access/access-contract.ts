import type { Api } from '../support/api.js';
import { auditContract } from './audit-contract.js';
import { privacyContract } from './privacy-contract.js';
import { privateResourcesContract } from './private-resources-contract.js';
import { revocationContract } from './revocation-contract.js';

/** For a new hub with the peers 0, 1 and 2, which may reach loopback and watch `folder`. */
export function accessContract(operatorOf: () => Api, folder: string) {
  describe('private streams', () => privacyContract(operatorOf));
  describe('what else can be private', () => privateResourcesContract(operatorOf, folder));
  describe('a token that ends', () => revocationContract(operatorOf, folder));
  describe('the audit log', () => auditContract(operatorOf));
}
