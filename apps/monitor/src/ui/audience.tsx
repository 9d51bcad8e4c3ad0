import type { ReactNode } from 'react';
import type { Stream } from '../api/types.js';
import { Badge } from './parts.js';

/** Who may read something private; undefined if all may. */
export function audienceOf({ private: isPrivate, readers = [] }: Pick<Stream, 'private' | 'readers'>): ReactNode {
  if (!isPrivate) return undefined;
  return (
    <>
      {['its owner', ...readers].join(', ')} <Badge word="private" />
    </>
  );
}
