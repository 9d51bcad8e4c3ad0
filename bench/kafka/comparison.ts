import { atLeast, type Row } from '../suite.js';
import { PEER_NAMES, type PeerName } from './peers.js';

type Times = Record<PeerName | 'StarGlobe', number>;

export function rateOf(items: number, seconds: number): string {
  return (1000 * Math.round(items / seconds / 1000)).toLocaleString('en');
}

/** `factor`: how many times as fast as the faster peer StarGlobe is to be. */
export function comparison(work: string, items: number, times: Times, factor: number): Row {
  const ratio = Math.min(...PEER_NAMES.map((name) => times[name])) / times.StarGlobe;
  const peers = PEER_NAMES.map((name) => `${name} ${rateOf(items, times[name])}`).join(', ');
  return {
    work,
    figure: `${rateOf(items, times.StarGlobe)} items a second; ${peers}; ${ratio.toFixed(2)} times the faster`,
    target: atLeast(factor, ratio),
  };
}
