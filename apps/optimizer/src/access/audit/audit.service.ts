import { Injectable } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { LessThanOrEqual, MoreThan, MoreThanOrEqual } from 'typeorm';
import { Refusal } from '#control';
import type { AuditChange, AuditEntry, AuditRequest, Caller, Grant, ListPage } from '#control';
import { fitInMessage, OptimizerSettings, shorten } from '../../common/index.js';
import { AuditRow, Metastore } from '../../store/index.js';

const ENTRIES_KEPT = 1_000_000;
const DETAIL_CHARACTERS_MAX = 1000;
/** Postgres takes at most 65,535 values in one statement. */
const ROWS_AT_ONCE = 1000;

type NewRow = Omit<AuditRow, 'number'>;

function bounded(details: AuditChange['details'] = {}): AuditChange['details'] {
  const entries = Object.entries(details).map(([name, value]): [string, unknown] => {
    const text = typeof value === 'string' ? value : JSON.stringify(value ?? null);
    return [name, text.length > DETAIL_CHARACTERS_MAX ? shorten(text, DETAIL_CHARACTERS_MAX) : value];
  });
  return Object.fromEntries(entries);
}

function entryOf({ number, time, owner, token, action, subject, details }: AuditRow): AuditEntry {
  const who = { owner: owner ?? undefined, token: token ?? undefined };
  return { number: Number(number), time: time.toISOString(), ...who, action, subject, details };
}

/** Keeps the audit log, which says who has changed what. */
@Injectable()
export class AuditService {
  readonly #waiting: NewRow[] = [];
  readonly #writing = new Mutex();

  constructor(
    private readonly metastore: Metastore,
    private readonly settings: OptimizerSettings,
  ) {}

  /**
   * Adds an entry, in one statement with the others that come at the same time. It never throws, since the change has
   * been made already. An entry that can't be stored goes to the optimizer's own log.
   */
  async record(caller: Caller | Grant, { action, subject, details }: AuditChange): Promise<void> {
    const who = { owner: caller.owner ?? null, token: 'id' in caller ? caller.id : null };
    this.#waiting.push({ time: new Date(), ...who, action, subject, details: bounded(details) });
    await this.#writing.runExclusive(async () => {
      const rows = this.#waiting.splice(0, ROWS_AT_ONCE);
      if (rows.length === 0) return;
      await this.#insert(rows).catch(({ message }: Error) =>
        this.settings.logger.error({ reason: message, entries: rows }, 'the audit log could not be written'),
      );
    });
  }

  /** Lists the entries, oldest first. */
  async list({ limit, after = '0', owner, subject, since }: AuditRequest): Promise<ListPage<AuditEntry>> {
    if (!/^\d{1,15}$/.test(after)) throw new Refusal(400, '"after" must be the "next" of the page before.');
    const rows = await this.metastore.rows.find(AuditRow, {
      where: {
        number: MoreThan(after),
        ...(owner !== undefined && { owner }),
        ...(subject !== undefined && { subject }),
        ...(since !== undefined && { time: MoreThanOrEqual(new Date(since)) }),
      },
      order: { number: 'ASC' },
      take: limit + 1,
    });
    const items = fitInMessage(rows.slice(0, limit).map(entryOf));
    return { items, next: rows.length > items.length ? String(items.at(-1)?.number) : undefined };
  }

  async #insert(rows: NewRow[]): Promise<void> {
    const { identifiers } = await this.metastore.rows.insert<object>(AuditRow, rows);
    const lastDropped = Number(identifiers.at(-1)?.number) - ENTRIES_KEPT;
    if (lastDropped > 0) await this.metastore.rows.delete(AuditRow, { number: LessThanOrEqual(String(lastDropped)) });
  }
}
