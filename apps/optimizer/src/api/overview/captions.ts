import type { SubscriptionOverview } from '#control';
import { DEFAULT_ROOT, printPlan } from '#plan';
import { isSql } from '#query';
import { shorten } from '../../common/index.js';
import type { SubscriptionRow } from '../../store/index.js';

const CHARACTERS_MAX = { title: 40, summary: 80 };
const FIRST_COMMENT = /^\s*(?:\(:(.*?):\)|--([^\n]*)|\/\*(.*?)\*\/)/s;

export type Caption = Pick<SubscriptionOverview, 'title' | 'summary'>;
type Captioned = Pick<SubscriptionRow, 'stream' | 'request' | 'queries'>;

/** A title and a summary by which people can recognize a subscription, since most have no name. */
export function captionOf({ stream, request, queries: [{ plan, root }] }: Captioned): Caption {
  const element = plan.result.kind === 'element' && !isSql(request.query) ? plan.result.name.name : undefined;
  const title = request.name ?? element ?? (root.name === DEFAULT_ROOT.name ? stream : root.name);
  const comment = FIRST_COMMENT.exec(request.query)?.slice(1).join('').trim();
  const lines = printPlan(plan).filter((line) => !/^(?:scan|descend|filter item is) /.test(line));
  // The last line is the result's construction, and a window says more than the filter before it.
  const summary =
    comment || (lines.at(-2) ?? lines[0]).replace(/^(?:filter|construct) /, '').replace(/^\.$/, 'every item');
  return {
    title: shorten(title, CHARACTERS_MAX.title),
    summary: shorten(summary.replace(/\s+/g, ' '), CHARACTERS_MAX.summary),
  };
}
