import { randomBytes } from 'node:crypto';
import { Webhook } from 'standardwebhooks';

const PREFIX = 'whsec_';

/** A secret as the Standard Webhooks specification has it: the prefix, and then 24 to 64 bytes in base64. */
export const SECRET_PATTERN = /^whsec_[A-Za-z0-9+/]{32,86}={0,2}$/;

export function newSecret(): string {
  return PREFIX + randomBytes(32).toString('base64');
}

export function signatureHeaders(secret: string, id: string, body: Buffer, time = new Date()): Record<string, string> {
  // The library's own decoding refuses base64 without its padding, which the pattern allows.
  const signer = new Webhook(Buffer.from(secret.slice(PREFIX.length), 'base64'), { format: 'raw' });
  const seconds = String(Math.floor(time.getTime() / 1000));
  return { 'webhook-id': id, 'webhook-timestamp': seconds, 'webhook-signature': signer.sign(id, time, body) };
}
