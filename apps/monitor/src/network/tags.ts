import type { OverviewAnswer, ListedSubscription } from '../api/types.js';
import { isSelected, type NetworkSelection } from '../navigation/selection.js';
import { clip, counted, labelOf } from '../ui/format.js';
import type { Highlight } from './highlight.js';

const TAG_CHARACTERS_MAX = 20;
const TAGS_MAX = { named: 2, numbered: 6, inRow: 3 };

/** A label beside a peer, for a stream, a subscription or a rejected query, or for several of one kind. */
export interface Tag {
  readonly kind: 'stream' | 'subscription' | 'rejection';
  readonly text: string;
  readonly hint: string;
  readonly target: NetworkSelection;
  readonly isSelected: boolean;
  readonly isDimmed: boolean;
  readonly isFailing?: boolean;
}

interface TagContext {
  readonly overview: OverviewAnswer;
  readonly selection?: NetworkSelection;
  readonly highlight?: Highlight;
  readonly isRoomy: boolean;
}

function merged(tags: readonly Tag[], text: string, hint: string, peer: string): Tag {
  return {
    kind: tags[0].kind,
    text,
    hint,
    target: tags.length === 1 ? tags[0].target : { kind: 'peer', id: peer },
    isSelected: tags.some((tag) => tag.isSelected),
    isDimmed: tags.every((tag) => tag.isDimmed),
    isFailing: tags.some((tag) => tag.isFailing),
  };
}

function streamRows(peer: string, { overview, selection, highlight, isRoomy }: TagContext): Tag[][] {
  const tags = overview.streams
    .filter((stream) => stream.peer === peer && stream.producer === undefined)
    .map(({ name }): Tag => ({
      kind: 'stream',
      text: `✦ ${clip(name, isRoomy ? TAG_CHARACTERS_MAX : TAG_CHARACTERS_MAX / 2)}`,
      hint: `The stream ${name} is published here`,
      target: { kind: 'stream', id: name },
      isSelected: isSelected(selection, 'stream', name),
      isDimmed: highlight !== undefined && highlight.stream !== name,
    }));
  if (tags.length <= (isRoomy ? TAGS_MAX.named : 1)) return tags.map((tag) => [tag]);
  return [[merged(tags, `✦ ${tags.length} streams`, 'Streams that are published here', peer)]];
}

function subscriberRows(peer: string, subscriptions: readonly ListedSubscription[], context: TagContext): Tag[][] {
  const { selection, highlight, isRoomy } = context;
  const isNamed = isRoomy && subscriptions.length <= TAGS_MAX.named;
  const tags = subscriptions.map((subscription): Tag => {
    const { id, number, summary, state } = subscription;
    const isFailing = state === 'stalled' || state === 'failed';
    return {
      kind: 'subscription',
      text: (isNamed ? clip(labelOf(subscription), TAG_CHARACTERS_MAX) : `#${number}`) + (isFailing ? ' !' : ''),
      hint: `${labelOf(subscription)}, ${state}: ${summary}`,
      target: { kind: 'subscription', id },
      isSelected: isSelected(selection, 'subscription', id),
      isDimmed: highlight !== undefined && !highlight.subscriptions.has(id),
      isFailing,
    };
  });
  if (tags.length > (isRoomy ? TAGS_MAX.numbered : 1)) {
    const words = counted(tags.length, 'subscription');
    return [[merged(tags, isRoomy ? words : `${tags.length}×`, words, peer)]];
  }
  const perRow = isNamed ? 1 : TAGS_MAX.inRow;
  return tags.flatMap((_, i) => (i % perRow === 0 ? [tags.slice(i, i + perRow)] : []));
}

function rejectionRows(peer: string, { overview, selection, highlight, isRoomy }: TagContext): Tag[][] {
  const tags = overview.rejections
    .filter((rejection) => rejection.peer === peer)
    .map(({ number, reason }): Tag => ({
      kind: 'rejection',
      text: '',
      hint: reason,
      target: { kind: 'rejection', id: String(number) },
      isSelected: isSelected(selection, 'rejection', String(number)),
      isDimmed: highlight !== undefined,
    }));
  return tags.length === 0 ? [] : [[merged(tags, `✕ ${tags.length}${isRoomy ? ' rejected' : ''}`, tags[0].hint, peer)]];
}

/** Returns each peer's tags, in rows. */
export function tagsOf(context: TagContext): Map<string, Tag[][]> {
  const subscribers = Map.groupBy(context.overview.subscriptions, ({ peer }) => peer);
  return new Map(
    context.overview.peers.map(({ id }) => [
      id,
      [
        ...streamRows(id, context),
        ...subscriberRows(id, subscribers.get(id) ?? [], context),
        ...rejectionRows(id, context),
      ],
    ]),
  );
}
