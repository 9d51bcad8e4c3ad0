import type { BacktestAnswer, WhyAnswer } from '../../../gateway/src/schemas/evidence-schemas.js';
import { HubClient, HubRefusal, type ClientOptions } from '../client/hub-client.js';
import { EXIT, usageError } from '../exit.js';
import { queryFailure, readOneQuery } from '../files/query-files.js';
import { printLines } from '../terminal/print.js';
import { warn } from '../terminal/report.js';
import { counted } from '../terminal/table.js';

interface QueryOptions extends ClientOptions {
  readonly expression?: readonly string[];
  readonly id?: string;
}

interface BacktestOptions extends QueryOptions {
  readonly items?: number;
  readonly sample?: number;
}

interface WhyOptions extends QueryOptions {
  readonly item?: number;
  readonly where?: string;
  readonly stream?: string;
  readonly partition?: number;
}

/** Posts a request about a query. If the query or --where has a fault, the error shows the faulty line. */
async function ask<Answer>(
  route: string,
  path: string | undefined,
  options: QueryOptions,
  members: Omit<BacktestOptions & WhyOptions, keyof QueryOptions>,
): Promise<Answer> {
  const { id, expression } = options;
  if (id !== undefined && path !== undefined)
    throw usageError('--id names a subscription, which has its query already.');
  const query = id === undefined ? readOneQuery(path, expression) : undefined;
  try {
    const json = { query: query?.text, subscription: id, ...members };
    return await new HubClient(options).ask('POST', route, { json });
  } catch (error) {
    const { line, column, member, detail = '' } = error instanceof HubRefusal ? error.problem : {};
    const faulty = member === 'where' ? { origin: '--where', stem: '', text: members.where ?? '' } : query;
    throw faulty && line !== undefined && column !== undefined ? queryFailure(faulty, detail, { line, column }) : error;
  }
}

export async function backtest(path: string | undefined, options: BacktestOptions): Promise<void> {
  const request = { items: options.items, sample: options.sample };
  const answer = await ask<BacktestAnswer>('/v1/backtest', path, options, request);
  const { stream, seen, emitted, passRate, sample } = answer;
  const rate = passRate === null ? '' : `, a pass rate of ${Number((100 * passRate).toPrecision(3))}%`;
  await printLines([`${counted(seen, 'item')} of "${stream}" gave ${counted(emitted, 'result')}${rate}.`, ...sample]);
  answer.warnings.forEach(warn);
  if (answer.rejected > 0) process.exitCode = EXIT.rejected;
}

function conditionLines({ depth, text, holds, operands }: WhyAnswer['conditions'][number]): string[] {
  const indent = '  '.repeat(depth);
  const valueLines = operands.map(({ text: name, values, count }) => {
    const more = count > values.length ? ` and ${count - values.length} more` : '';
    return `       ${indent}  ${name} is ${count === 0 ? 'missing' : values.join(', ')}${more}`;
  });
  return [`${holds ? 'true ' : 'false'}  ${indent}${text}`, ...valueLines];
}

export async function why(path: string | undefined, options: WhyOptions): Promise<void> {
  const { item, where, stream, partition } = options;
  const answer = await ask<WhyAnswer>('/v1/why', path, options, { item, where, stream, partition });
  const place = `Item ${answer.item} of "${answer.stream}"${answer.partition > 0 ? `, partition ${answer.partition},` : ''}`;
  const outcome = answer.next === undefined ? 'passes.' : `goes on to: ${answer.next}`;
  await printLines([
    `${place} ${answer.passed ? outcome : 'does not pass.'}`,
    ...answer.conditions.flatMap(conditionLines),
    ...answer.results,
  ]);
  answer.warnings.forEach(warn);
}
