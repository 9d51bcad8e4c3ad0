import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import type { Retention } from '#common';
import type { Caller } from '#control';
import type { TopicSpec } from '#log';
import { viewOf } from '../../access/index.js';
import { OptimizerSettings } from '../../common/index.js';
import {
  findSubscriptionRow,
  Metastore,
  outputOf,
  RetentionService,
  StreamRow,
  SubscriptionRow,
} from '../../store/index.js';

export function resultsSpecOf(retention: Retention): TopicSpec {
  return { kind: 'records', partitions: 1, retention };
}

/** Decides how long each subscription's results are kept. */
@Injectable()
export class ResultRetentionService {
  constructor(
    private readonly metastore: Metastore,
    private readonly retention: RetentionService,
    private readonly settings: OptimizerSettings,
  ) {}

  /** Applies a request's changes to a subscription's retention, or to the hub's default if there is no row. */
  of(row: Pick<SubscriptionRow, 'retention'> | undefined, asked: Partial<Retention> = {}): Retention {
    return { ...(row?.retention ?? this.settings.retention), ...asked };
  }

  /** Changes a subscription's retention, and that which its named stream shows. */
  async change(id: string, asked: Partial<Retention>, caller: Caller): Promise<void> {
    const results = await this.metastore.exclusively(async (snapshot) => {
      const row = await findSubscriptionRow(id, viewOf(snapshot, caller), this.metastore.rows);
      const retention = this.of(row, asked);
      const output = outputOf(row, snapshot);
      await this.metastore.change(async (manager) => {
        await manager.update(SubscriptionRow, { id: row.id }, { retention });
        if (output)
          await manager.update(StreamRow, { name: output.name }, { settings: { ...output.settings, retention } });
        await this.order(manager, row, retention);
      });
      return row.results;
    });
    await this.retention.apply([results]);
  }

  /** Has the row's results topic take this retention, once the transaction is committed. */
  async order(manager: EntityManager, row: SubscriptionRow, retention: Retention): Promise<void> {
    if (!isDeepStrictEqual(retention, row.retention))
      await this.retention.order(manager, row.results, resultsSpecOf(retention));
  }
}
