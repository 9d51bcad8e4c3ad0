import type { AuditEntry } from '#control';
import { HubClient, type ClientOptions } from '../client/hub-client.js';
import { print } from '../terminal/print.js';
import { tabulate } from '../terminal/table.js';

const FILTERS = ['owner', 'subject', 'since'] as const;

type AuditOptions = ClientOptions & Readonly<Partial<Record<(typeof FILTERS)[number], string>>>;

export async function audit(options: AuditOptions): Promise<void> {
  const query = new URLSearchParams({ limit: '1000' });
  for (const name of FILTERS) if (options[name] !== undefined) query.set(name, options[name]);
  const entries = await new HubClient(options).listAll<AuditEntry>('/v1/audit', query);
  const rows = entries.map(({ time, owner = '(operator)', token = '-', action, subject, details = {} }) => [
    time,
    owner,
    token,
    action,
    subject,
    Object.keys(details).length > 0 ? JSON.stringify(details) : '',
  ]);
  await print(tabulate([['time', 'owner', 'token', 'action', 'subject', 'details'], ...rows]));
}
