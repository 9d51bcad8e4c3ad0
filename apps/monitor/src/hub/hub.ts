import { createContext, use } from 'react';
import type { OverviewAnswer } from '../api/types.js';
import type { LoadSample } from './history.js';

/** The state of the hub that all views show. It stays the same while updates are paused. */
export interface Hub {
  readonly overview: OverviewAnswer;
  /** The token's owner, unless the token is an admin's. The overview then has only this owner's subscriptions. */
  readonly soleOwner?: string;
  /** The samples of the load, oldest first. The last one comes from `overview`. */
  readonly history: readonly LoadSample[];
  /** How many overviews have come. */
  readonly updates: number;
  readonly isPaused: boolean;
}

export const HubContext = createContext<Hub | undefined>(undefined);

export function useHub(): Hub {
  return use(HubContext) as Hub;
}
