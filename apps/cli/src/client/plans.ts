import type { PlanInfo } from '#control';
import type { Preference } from '#plan';
import { readPlan, type Blueprint } from '#planxml';
import { CommandError } from '../exit.js';
import { asUsage, readText } from '../files/input-files.js';
import { HubRefusal, type HubClient } from './hub-client.js';
import { defaultPublisher } from './plugins.js';

/** A plan that has passed the checks which need no hub. */
export interface PlanFile {
  readonly path: string;
  readonly text: string;
  readonly blueprint: Blueprint;
  /** The given values for which the plan has a placeholder. */
  readonly values: ReadonlyMap<string, string>;
}

export function readPlanFile(path: string, given: ReadonlyMap<string, string>): PlanFile {
  const text = readText(path);
  const { blueprint, keys } = asUsage(() => readPlan(text, given, path));
  return { path, text, blueprint, values: new Map([...given].filter(([key]) => keys.has(key))) };
}

/** Installs a plan. A fault in it is shown with the file's name, but a lack of capacity stays a HubRefusal. */
export async function installPlan(
  hub: HubClient,
  { path, text, values }: PlanFile,
  { from = 'now', prefer }: { readonly from?: string; readonly prefer?: Preference } = {},
): Promise<PlanInfo> {
  const query = new URLSearchParams({ from, publisher: defaultPublisher(), ...(prefer && { prefer }) });
  for (const [key, value] of values) query.append('set', `${key}=${value}`);
  try {
    const call = { body: Buffer.from(text), headers: { 'content-type': 'application/xml' } };
    return await hub.ask('POST', `/v1/plans?${query.toString()}`, call);
  } catch (error) {
    if (!(error instanceof HubRefusal) || error.problem.line === undefined) throw error;
    const reason = error.message.replace(/^the plan, line \d+: /i, '');
    throw new CommandError(`${path}, line ${error.problem.line}: ${reason}`, error.status);
  }
}
