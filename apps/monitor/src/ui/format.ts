import type { PluginAnswer, ListedSubscription, Traffic } from '../api/types.js';

const ROUGH = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

export function formatCount(count: number): string {
  return (count < 100 ? ROUGH : WHOLE).format(count);
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${ROUGH.format(bytes / 1000 ** power)} ${BYTE_UNITS[power]}`;
}

export function formatByteRate(bytes: number): string {
  return `${formatBytes(bytes)}/s`;
}

export function formatTraffic({ items, bytes }: Traffic): string {
  return `${formatCount(items)} items/s, ${formatByteRate(bytes)}`;
}

/** Most hubs need a small part of a core, which reads best as a time. */
export function formatCores(cores: number): string {
  return cores >= 1 ? counted(cores, 'core') : `${ROUGH.format(cores * 1000)} ms/s`;
}

export function formatShare(share: number): string {
  return share > 0 && share < 0.005 ? '<1%' : `${WHOLE.format(100 * share)}%`;
}

export function formatTime(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
}

export function clip(text: string, charactersMax: number): string {
  return text.length > charactersMax ? `${text.slice(0, charactersMax - 1)}…` : text;
}

export function labelOf({ number, title }: ListedSubscription): string {
  return `#${number} ${title}`;
}

export function pluginLabel({ name, version }: PluginAnswer): string {
  return `${name}@${version}`;
}
