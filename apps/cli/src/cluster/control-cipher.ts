import { createECDH } from 'node:crypto';
import { BoundedCache } from '#common';
import { WrongKey, type SecretKey } from '#control';

const CURVE = 'prime256v1';
/** Every message starts with a zero byte, which makes Nest's Kafka transport leave it unparsed. */
const BINARY = Buffer.of(0);
/** A message's header is that zero byte and the sender's public key. */
const HEADER_BYTES = 1 + 65;
const SENDERS_MAX = 1000;

/** The optimizer's whole reply to a request that it can't decrypt. */
const REFUSED = BINARY;

interface ChannelKeys {
  readonly requests: SecretKey;
  readonly replies: SecretKey;
}

/**
 * Encrypts one process's requests to the optimizer, or the optimizer's replies. A request is encrypted under the
 * operator's key, so only the hub's roles can make or read one. A reply's key also takes a Diffie-Hellman secret of the
 * two processes, so no other role can read it, and nobody can once they have ended.
 */
export class ControlCipher {
  readonly #pair = createECDH(CURVE);
  readonly #publicKey = this.#pair.generateKeys();
  readonly #requestKey: SecretKey;
  /** The keys for each other process, by its public key. Deriving them takes far longer than a message does. */
  readonly #channels = new BoundedCache<ChannelKeys>(SENDERS_MAX);

  constructor(private readonly key: SecretKey) {
    this.#requestKey = key.derive('requests', this.#publicKey);
  }

  encryptRequest(request: object): Buffer {
    return this.#message(this.#requestKey, request);
  }

  /** Throws WrongKey if the optimizer has another key, or if the reply was meant for another process. */
  decryptReply(message: Buffer): unknown {
    if (message.equals(REFUSED)) throw new WrongKey('the optimizer has another key');
    return this.#channelOf(message).replies.decrypt(message.subarray(HEADER_BYTES));
  }

  /** Decrypts a request, has it answered, and encrypts the answer for its sender alone. */
  async reply(message: Buffer, answer: (request: unknown) => Promise<unknown>): Promise<Buffer> {
    let channel: ChannelKeys;
    let request: unknown;
    try {
      channel = this.#channelOf(message);
      request = channel.requests.decrypt(message.subarray(HEADER_BYTES));
    } catch {
      return REFUSED;
    }
    return this.#message(channel.replies, await answer(request));
  }

  #message(key: SecretKey, value: unknown): Buffer {
    return Buffer.concat([BINARY, this.#publicKey, key.encrypt(value)]);
  }

  #channelOf(message: Buffer): ChannelKeys {
    const sender = message.subarray(BINARY.length, HEADER_BYTES);
    return this.#channels.get(sender.toString('base64'), () => ({
      requests: this.key.derive('requests', sender),
      replies: this.key.derive('replies', this.#pair.computeSecret(sender)),
    }));
  }
}
