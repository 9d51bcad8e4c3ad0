import type { PlanInfo } from '#control';
import type { Preference } from '#plan';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { installPlan, readPlanFile } from '../client/plans.js';
import type { NamedValues } from '../option-values.js';
import { print } from '../terminal/print.js';
import { say, warn } from '../terminal/report.js';
import { tabulate } from '../terminal/table.js';

interface InstallOptions extends ClientOptions {
  readonly set?: NamedValues<string>;
  readonly from: 'start' | 'now';
  readonly prefer?: Preference;
}

function tableOf(plans: readonly PlanInfo[]): string {
  const rows = plans.flatMap(({ id: plan, operators, owner }) =>
    operators.map(({ id, peer, stream, subscription }) => [plan, id, peer, stream, subscription, owner ?? '-']),
  );
  return tabulate([['plan', 'operator', 'peer', 'stream', 'subscription', 'owner'], ...rows]);
}

export async function install(path: string, options: InstallOptions): Promise<void> {
  const file = readPlanFile(path, new Map(options.set));
  for (const [key] of options.set ?? []) if (!file.values.has(key)) warn(`${path} has no placeholder @${key}@.`);
  const plan = await installPlan(new HubClient(options), file, options);
  const { deletions, outputs } = file.blueprint;
  if (plan.operators.length > 0) await print(tableOf([plan]));
  if (deletions.length > 0) say(`Deleted ${deletions.map(({ id }) => id).join(', ')}.`);
  for (const { subscription } of plan.operators.filter(({ stream }) => outputs.includes(stream)))
    say(`For its results: starglobe subscribe --id ${subscription}`);
}

export async function list(options: ClientOptions): Promise<void> {
  await print(tableOf(await new HubClient(options).listAll<PlanInfo>('/v1/plans')));
}

export async function remove(id: string, options: ClientOptions): Promise<void> {
  await new HubClient(options).send('DELETE', route`/v1/plans/${id}`);
}

export async function exportPlan(subscription: string, options: ClientOptions): Promise<void> {
  const hub = new HubClient(options);
  await print(await hub.orOutage((await hub.send('GET', route`/v1/subscriptions/${subscription}/plan`)).text()));
}
