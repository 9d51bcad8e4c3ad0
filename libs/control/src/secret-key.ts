import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { NewerFormat } from '#common';

const VERSION = 1;
const CIPHER = 'aes-256-gcm';
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Thrown if something was encrypted under another key, or has been changed since. */
export class WrongKey extends Error {}

/** A key for AES-256-GCM. What it encrypts is laid out as a version byte, a nonce, the encrypted JSON and a tag. */
export class SecretKey {
  readonly #bytes: Buffer;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** A new key, in the form that `parse` reads. */
  static generate(): string {
    return randomBytes(KEY_BYTES).toString('hex');
  }

  /** Returns undefined unless the text is 64 hexadecimal digits. A phrase that someone made up could be guessed. */
  static parse(text: string): SecretKey | undefined {
    const digits = text.trim();
    return /^[0-9a-f]{64}$/i.test(digits) ? new SecretKey(Buffer.from(digits, 'hex')) : undefined;
  }

  /** A key for one purpose, so that what was encrypted for one can't be passed off as another's. */
  derive(purpose: string, salt: Buffer = Buffer.alloc(0)): SecretKey {
    return new SecretKey(Buffer.from(hkdfSync('sha256', this.#bytes, salt, purpose, KEY_BYTES)));
  }

  encrypt(value: unknown): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#bytes, nonce).setAAD(Buffer.of(VERSION));
    const body = cipher.update(JSON.stringify(value), 'utf8');
    return Buffer.concat([Buffer.of(VERSION), nonce, body, cipher.final(), cipher.getAuthTag()]);
  }

  /** Throws WrongKey or NewerFormat. */
  decrypt(bytes: Buffer): unknown {
    if (bytes[0] > VERSION) throw new NewerFormat(`a secret has version ${bytes[0]}, which needs a newer StarGlobe`);
    const nonce = bytes.subarray(1, 1 + NONCE_BYTES);
    const body = bytes.subarray(1 + NONCE_BYTES, -TAG_BYTES);
    try {
      const decipher = createDecipheriv(CIPHER, this.#bytes, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(bytes.subarray(0, 1));
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      return JSON.parse(Buffer.concat([decipher.update(body), decipher.final()]).toString());
    } catch {
      throw new WrongKey('a secret was encrypted under another key, or is damaged');
    }
  }
}

/** The operator's key. While it is being replaced, `old` is the one that the metastore may still be encrypted under. */
export interface SecretKeys {
  readonly current: SecretKey;
  readonly old?: SecretKey;
}
