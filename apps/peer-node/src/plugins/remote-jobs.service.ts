import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { lastValueFrom } from 'rxjs';
import { WORK_PATTERN } from '#control';
import type { PluginJob, JobReply } from '#sandbox';
import { PeerSettings } from '../peer-settings.js';
import { SandboxService } from './sandbox.service.js';

/** A job larger than this is not sent to another peer. */
const MESSAGE_CHARACTERS_MAX = 4 * 2 ** 20;

/** A job or a reply in the form that is sent, with its numbers as base64. */
type Sent<Own extends PluginJob | JobReply> = Omit<Own, 'tape'> & {
  readonly tape: { readonly numbers: string; readonly others: string };
};

/** A job, or the answer to one. An answer without a reply declines it. */
export interface WorkMessage {
  readonly id: string;
  readonly from: string;
  readonly to: string;
  readonly hash: string;
  readonly job?: Sent<PluginJob>;
  readonly reply?: Sent<JobReply>;
}

function sent<Own extends PluginJob | JobReply>(own: Own): Sent<Own> {
  const { numbers, others } = own.tape;
  if (numbers.byteLength + others.length > MESSAGE_CHARACTERS_MAX) throw new Error('it is too large for a message');
  return { ...own, tape: { numbers: Buffer.from(numbers.buffer).toString('base64'), others } };
}

function received<Own extends PluginJob | JobReply>(own: Sent<Own>): Own {
  const numbers = new Float64Array(new Uint8Array(Buffer.from(own.tape.numbers, 'base64')).buffer);
  return { ...own, tape: { numbers, others: own.tape.others } } as Own;
}

/** Sends plugins' jobs to other peers, and runs theirs. Such a job has no state, so a lost one is simply redone. */
@Injectable()
export class RemoteJobsService {
  /** The peers that can help, as the optimizer last listed them. */
  peers: readonly string[] = [];
  readonly #waiting = new Map<string, (reply?: Sent<JobReply>) => void>();

  constructor(
    private readonly plugins: SandboxService,
    private readonly settings: PeerSettings,
  ) {}

  async receive({ id, from, to, hash, job, reply }: WorkMessage): Promise<void> {
    if (to !== this.settings.id) return;
    if (!job) return this.#waiting.get(id)?.(reply);
    const answer = await this.plugins
      .fetch([hash])
      .then(async () => sent(await this.plugins.sandbox.run(hash, received(job))))
      .catch(() => undefined);
    await this.#send({ id, from: to, to: from, hash, reply: answer });
  }

  /** The other peers, starting after this one, so that not all peers ask the same one first. */
  get others(): string[] {
    const { id } = this.settings;
    return [...this.peers.filter((peer) => peer > id), ...this.peers.filter((peer) => peer < id)];
  }

  /** Has another peer run a job. Rejects if it doesn't answer in time. */
  async delegate(to: string, hash: string, job: PluginJob, patienceMs: number): Promise<JobReply> {
    const message = { id: randomUUID(), from: this.settings.id, to, hash, job: sent(job) };
    let timer: NodeJS.Timeout | undefined;
    const reply = await new Promise<Sent<JobReply> | undefined>((resolve) => {
      timer = setTimeout(() => resolve(undefined), patienceMs);
      this.#waiting.set(message.id, resolve);
      void this.#send(message);
    });
    clearTimeout(timer);
    this.#waiting.delete(message.id);
    if (!reply) throw new Error(`the peer "${to}" has not done its part`);
    return received(reply);
  }

  /** A message that can't be sent is treated like one that is lost on its way. */
  async #send(message: WorkMessage): Promise<void> {
    await lastValueFrom(this.settings.transport.emit(WORK_PATTERN, message), { defaultValue: undefined }).catch(
      () => undefined,
    );
  }
}
