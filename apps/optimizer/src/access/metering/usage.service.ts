import { Injectable } from '@nestjs/common';
import { owns, type Caller, type Consumption, type OwnerConsumption, type Usage } from '#control';
import { groupOfMember, Metastore, ReportCache, type Snapshot } from '../../store/index.js';
import { GIGABYTE, holdingsOf } from '../rules/quotas.js';
import type { ResultAccount } from './result-account.js';
import { ResultMeter } from './result-meter.js';

/** Adds up what each owner's present subscriptions consume. */
@Injectable()
export class UsageService {
  constructor(
    private readonly metastore: Metastore,
    private readonly reports: ReportCache,
    private readonly meter: ResultMeter,
  ) {}

  /** What an owner holds and consumes. `snapshot` must be the latest. */
  of(owner: string, snapshot: Snapshot): Usage {
    const { resultBytes, ...rest } = this.#consumptionOf(this.meter.accounts(snapshot.members).get(owner), snapshot);
    return { ...holdingsOf(owner, snapshot), resultGigabytes: resultBytes / GIGABYTE, ...rest };
  }

  /** The consumption of the caller's owner. An admin gets that of every owner who has subscriptions. */
  async list(caller: Caller): Promise<OwnerConsumption[]> {
    const snapshot = await this.metastore.snapshot();
    return [...this.meter.accounts(snapshot.members)]
      .filter(([owner]) => owns(caller, owner))
      .map(([owner, account]) => ({ owner: owner ?? undefined, ...this.#consumptionOf(account, snapshot) }));
  }

  #consumptionOf(account: ResultAccount | undefined, snapshot: Snapshot): Consumption {
    let busyMs = 0;
    let memoryBytes = 0;
    for (const { member } of account?.topics.values() ?? []) {
      busyMs += member.origin?.progress.busyMs ?? 0;
      for (const { id, partition } of groupOfMember(member.id, snapshot)?.pipelines ?? []) {
        const progress = partition === null ? undefined : this.reports.progress(id, member.id);
        busyMs += progress?.busyMs ?? 0;
        if (!progress?.isEnded) memoryBytes += progress?.memoryBytes ?? 0;
      }
    }
    return {
      cpuSeconds: Math.round(busyMs) / 1000,
      memoryBytes: Math.round(memoryBytes),
      resultBytes: account?.bytes ?? 0,
    };
  }
}
