import type { ListedLink, ListedPeer } from '../api/types.js';
import type { Hub } from '../hub/hub.js';

/** Whether the graph shows the metered loads, or those that the conventional strategy would cause. */
export type LoadBasis = 'metered' | 'conventional';

export interface Load {
  /** Bytes a second, or cores. */
  readonly amount: number;
  /** The amount as a share of its limit. It is absent for a link without a limit. */
  readonly share?: number;
}

export const LEVELS = { medium: 0.5, high: 0.85 };

export function levelOf({ share }: Load): 'unlimited' | 'low' | 'medium' | 'high' {
  if (share === undefined) return 'unlimited';
  return share >= LEVELS.high ? 'high' : share >= LEVELS.medium ? 'medium' : 'low';
}

export function loadOfLink({ measured, conventionalBytes, bandwidth }: ListedLink, basis: LoadBasis): Load {
  const amount = basis === 'metered' ? measured.bytes : conventionalBytes;
  return { amount, share: bandwidth === null ? undefined : amount / bandwidth };
}

/** A peer without a declared capacity has one core. */
export function loadOfPeer(
  { id, conventionalLoad, capacity }: ListedPeer,
  { history }: Hub,
  basis: LoadBasis,
): Required<Load> {
  const amount = basis === 'metered' ? (history.at(-1)?.cores.get(id) ?? 0) : conventionalLoad;
  return { amount, share: amount / (capacity ?? 1) };
}
