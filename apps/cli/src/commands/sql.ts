import type { StatementOutcome } from '#control';
import { HubClient, HubRefusal, type ClientOptions } from '../client/hub-client.js';
import { CommandError } from '../exit.js';
import { queryFailure, readOneQuery } from '../files/query-files.js';
import { print } from '../terminal/print.js';

interface SqlOptions extends ClientOptions {
  readonly expression?: readonly string[];
  readonly from: 'start' | 'now';
}

function describe({ action, noun, name, subscription }: StatementOutcome): string {
  const isRunning = subscription !== undefined && action !== 'dropped';
  return `${action} ${noun} ${name}${isRunning ? ` as subscription ${subscription}` : ''}\n`;
}

export async function sql(path: string | undefined, options: SqlOptions): Promise<void> {
  const script = readOneQuery(path, options.expression);
  const json = { text: script.text, from: options.from };
  try {
    const { done } = await new HubClient(options).ask<{ done: StatementOutcome[] }>('POST', '/v1/statements', { json });
    await print(done.map(describe).join(''));
  } catch (error) {
    if (!(error instanceof HubRefusal)) throw error;
    const { done = [], detail, line, column } = error.problem;
    await print(done.map(describe).join(''));
    if (line === undefined || column === undefined) throw error;
    throw new CommandError(queryFailure(script, detail, { line, column }).message, error.status);
  }
}
