import type { ChosenAnswer, SetAsideAnswer } from '../../../gateway/src/schemas/delivery-schemas.js';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';
import { formatCount, tabulate } from '../terminal/table.js';

interface ChoiceOptions extends ClientOptions {
  readonly result?: readonly number[];
}

function pathOf(id: string, number: string, step: string): string {
  return route`/v1/subscriptions/${id}/deliveries/${number}/${step}`;
}

function cellsOf({ result, failedAt, retrying, reason, heldBack, opening }: SetAsideAnswer): string[] {
  const content = heldBack === undefined ? (opening ?? '(lost)') : `(the notice of ${heldBack} held back)`;
  return [String(result), failedAt, retrying ? 'retrying' : 'set aside', reason, content];
}

export async function setAside(id: string, number: string, options: ClientOptions): Promise<void> {
  const results = await new HubClient(options).listAll<SetAsideAnswer>(pathOf(id, number, 'set-aside'));
  await print(tabulate([['result', 'failed', 'state', 'reason', 'content'], ...results.map(cellsOf)]));
}

export async function settle(step: string, id: string, number: string, options: ChoiceOptions): Promise<void> {
  const json = { results: options.result };
  const { results } = await new HubClient(options).ask<ChosenAnswer>('POST', pathOf(id, number, step), { json });
  const which = results.length === 1 ? `result ${results[0]}` : `${formatCount(results.length)} results`;
  say(results.length === 0 ? `Delivery ${number} has set nothing aside.` : `Delivery ${number} will ${step} ${which}.`);
}

export async function skip(id: string, number: string, options: ClientOptions & { result?: number }): Promise<void> {
  const json = { result: options.result };
  const { results } = await new HubClient(options).ask<ChosenAnswer>('POST', pathOf(id, number, 'skip'), { json });
  say(`Delivery ${number} will set result ${results[0]} aside, and go on.`);
}

export async function retry(id: string, number: string, options: ClientOptions): Promise<void> {
  await new HubClient(options).send('POST', pathOf(id, number, 'retry'));
  say(`Delivery ${number} will try again now.`);
}
