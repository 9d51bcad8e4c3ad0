import type { Explanation } from '#control';
import { printPlan } from '#plan';
import { compileQuery } from '#query';
import { HubClient, Outage, type ClientOptions } from '../client/hub-client.js';
import { postQuery } from '../client/subscriptions.js';
import { blaming, readOneQuery } from '../query-files.js';
import { print } from '../terminal/print.js';
import { printable, say } from '../terminal/report.js';

export interface ExplainOptions extends ClientOptions {
  readonly expression?: readonly string[];
}

function linesOf({ stream, plan, peers, sharedWith }: Explanation): string[] {
  const place = peers.length === 0 ? 'No peer is up to run it.' : `It runs on peer ${peers.join(', ')}.`;
  const others = `${sharedWith} other subscription${sharedWith === 1 ? '' : 's'}`;
  return [
    ...plan,
    '',
    place,
    sharedWith === 0 ? `It is the first to read "${stream}".` : `It shares one pass over "${stream}" with ${others}.`,
  ];
}

/** Without a hub, it shows the plan alone. */
export async function explain(path: string | undefined, options: ExplainOptions): Promise<void> {
  const source = readOneQuery(path, options.expression ?? []);
  const { plan } = blaming(source, () => compileQuery(source.text));
  const lines = await postQuery<Explanation>(new HubClient(options), '/v1/explain', source).then(
    linesOf,
    (error: unknown) => {
      if (!(error instanceof Outage)) throw error;
      say(`No hub answers at ${options.url}, so this is the plan without its place.`);
      return printPlan(plan);
    },
  );
  await print(`${printable(lines.join('\n'))}\n`);
}
