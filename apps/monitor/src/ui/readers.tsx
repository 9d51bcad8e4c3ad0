import type { ReactNode } from 'react';
import type { StreamAnswer } from '../api/types.js';
import { Badge } from './parts.js';

/** Shows who may read a private resource. Returns undefined for a public one. */
export function readersOf({ private: isPrivate, readers = [] }: Pick<StreamAnswer, 'private' | 'readers'>): ReactNode {
  if (!isPrivate) return undefined;
  return (
    <>
      {['its owner', ...readers].join(', ')} <Badge word="private" />
    </>
  );
}
