import { Injectable } from '@nestjs/common';
import { mayMail, Reach, sinkTypeOf, sourceTypeOf, TargetRefused, whyNotMailed } from '#connectors';
import { Refusal, type Delivery, type SourceDefinition } from '#control';
import { compileItemPath } from '#query';
import { checkMember, OptimizerSettings } from '../../common/index.js';
import { pathsOf } from '../../planning/index.js';
import { PeerRegistry } from '../../store/index.js';

function checkPath(member: string, path: string | undefined): void {
  if (path !== undefined) checkMember(member, () => compileItemPath(path), `"${member}": `);
}

/** Checks a source or a delivery against what the hub's operator allows, before it is stored. */
@Injectable()
export class ConnectorChecks {
  constructor(
    private readonly peers: PeerRegistry,
    private readonly settings: OptimizerSettings,
  ) {}

  /** This check gives the user a quick answer. The peer checks the host again whenever it connects. */
  async checkHost(member: string, host: string): Promise<void> {
    await new Reach(this.settings.allowedTargets).addressesOf(host).catch((error: unknown) => {
      throw error instanceof TargetRefused ? new Refusal(400, `"${member}": ${error.message}.`) : error;
    });
  }

  async checkSource(source: SourceDefinition): Promise<void> {
    checkPath('once.key', source.once?.key);
    for (const [member, host] of sourceTypeOf(source).hosts(source)) await this.checkHost(member, host);
  }

  async checkDelivery(delivery: Delivery): Promise<void> {
    for (const { member, path } of pathsOf(delivery)) checkPath(member, path);
    for (const [member, host] of sinkTypeOf(delivery).hosts(delivery)) await this.checkHost(member, host);
    if (delivery.type !== 'email') return;
    const { mail } = this.settings;
    if (!mail) throw new Refusal(409, 'This hub sends no e-mail. Its operator can give it --smtp and --mail-from.');
    const barred = delivery.to.find((address) => !mayMail(address, mail.allowed ?? []));
    if (barred !== undefined) throw new Refusal(400, `"to": ${whyNotMailed(barred)}.`);
  }

  /** The peer that a source must run on, if it is bound to one. Throws if no such peer is up. */
  peerFor(source: SourceDefinition): string | undefined {
    if (source.peer !== undefined) this.peers.require(source.peer);
    if (source.type !== 'folder') return source.peer;
    const [peer] = this.peers.readersOf(source);
    if (peer) return peer;
    const who = source.peer === undefined ? 'No peer that is up may' : `The peer "${source.peer}" may not`;
    throw new Refusal(403, `${who} read ${source.path}. A peer, or "serve", needs --allow-folder for that.`);
  }
}
