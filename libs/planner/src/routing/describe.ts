import { isWholeStream, printPlan, printSieve, type Traffic } from '#plan';
import type { CostModel } from '../costs/cost-model.js';
import { rateOf } from './loads.js';
import { sieveOf, type Flow, type Routing } from './routing.js';

const CONTENT_CHARACTERS_MAX = 2000;

export interface FlowDescription {
  readonly id: string;
  readonly from: string;
  readonly to: string;
  readonly operator: 'forward' | 'sieve' | 'aggregate' | 'query';
  readonly content: string;
  /** The estimated traffic in a second. */
  readonly estimated: Traffic;
}

function summarizeFlow(flow: Flow): Pick<FlowDescription, 'operator' | 'content'> {
  const { head, carries } = flow;
  const sieve = sieveOf(flow);
  if (sieve) return { operator: isWholeStream(sieve) ? 'forward' : 'sieve', content: printSieve(sieve) };
  if (head && carries === 'panes')
    return { operator: 'aggregate', content: `panes: ${printPlan(head.query.plan).at(-2)}` };
  return { operator: head ? 'query' : 'forward', content: carries };
}

export function describeFlow(flow: Flow, { flows }: Routing, costs: CostModel): FlowDescription {
  const { id, peer: from, to } = flow;
  const { operator, content } = summarizeFlow(flow);
  const shown = content.length > CONTENT_CHARACTERS_MAX ? `${content.slice(0, CONTENT_CHARACTERS_MAX)}...` : content;
  return { id, from, to, operator, content: shown, estimated: rateOf(flow, flows, costs) };
}
