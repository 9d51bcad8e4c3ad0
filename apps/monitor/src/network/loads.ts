import type { Link, Peer } from '../api/types.js';
import type { Hub } from '../hub/hub.js';

/** Whose loads the graph shows. */
export type Basis = 'metered' | 'conventional';

export interface Load {
  /** Bytes a second, or cores. */
  readonly amount: number;
  /** Of its limit; a link may have none. */
  readonly share?: number;
}

export const LEVELS = { medium: 0.5, high: 0.85 };

export function levelOf({ share }: Load): 'unlimited' | 'low' | 'medium' | 'high' {
  if (share === undefined) return 'unlimited';
  return share >= LEVELS.high ? 'high' : share >= LEVELS.medium ? 'medium' : 'low';
}

export function loadOfLink({ measured, conventionalBytes, bandwidth }: Link, basis: Basis): Load {
  const amount = basis === 'metered' ? measured.bytes : conventionalBytes;
  return { amount, share: bandwidth === null ? undefined : amount / bandwidth };
}

/** A peer without a declared capacity has one core. */
export function loadOfPeer({ id, conventionalLoad, capacity }: Peer, { history }: Hub, basis: Basis): Required<Load> {
  const amount = basis === 'metered' ? (history.at(-1)?.cores.get(id) ?? 0) : conventionalLoad;
  return { amount, share: amount / (capacity ?? 1) };
}
